/* Finds what yawatch itself has said of a job in that job's log. */
#pragma once

#include <stdint.h>

#include "src/record/verdict.h"
#include "watchdog/probe/output/splitter.h"

struct verdict_lines {
    struct splitter splitter;
    uint64_t lines;

    /* The last verdict that the job did not recover from, or VERDICT_NONE. */
    enum verdict verdict;
    enum cause cause;
    bool spared; /* by a dry run */
    uint64_t line;
    char text[SPLITTER_PIECE + 1]; /* from the verdict's name on */
};

void verdict_lines_feed(struct verdict_lines *found, const char *bytes, size_t length);
void verdict_lines_finish(struct verdict_lines *found);
