/* The last lines of a job's output, in fixed memory. */
#pragma once

#include <jansson.h>

#define TAIL_LINES 15
#define TAIL_WIDTH 400

struct tail {
    size_t count;
    size_t lengths[TAIL_LINES];
    char lines[TAIL_LINES][TAIL_WIDTH];
};

/* BLOCK holds lines, of which the last may lack its newline. */
void tail_add(struct tail *tail, const char *block, size_t length);

/* The lines, oldest first and safe to print. */
json_t *tail_to_json(const struct tail *tail);
