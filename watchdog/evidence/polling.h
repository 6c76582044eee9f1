/* Whether a thread only polls, or works between its polls, by where its last stack samples were. */
#pragma once

#include "watchdog/evidence/sample.h"

#define POLLING_PYTHON_PLACES 12

struct python_places {
    uint32_t hashes[POLLING_PYTHON_PLACES];
    unsigned next;
};

struct polling {
    /* A bit for each recent sample. */
    uint64_t in_own_code;
    uint64_t in_overhead; /* reading the clock, or in Python's bytecode on a line that polls */
    uint64_t in_poll;
    int count;
    int since_poll; /* how many samples ago it was last seen inside the call itself */

    struct python_places poll_instructions;
    struct python_places overhead_lines;
};

void polling_add(struct polling *polling, const struct stack_sample *stack);

/* Whether it has been seen to poll, and Python's instruction for that is known. */
bool polling_knows_python(const struct polling *polling);

bool polling_polls(const struct polling *polling);

/* Whether the last sample was outside the polls, and such samples are too many for a loop that only waits. */
bool polling_shows_work(const struct polling *polling);
