/* The times that follow from the windows. A verdict is late by about 3 s or a tenth of its window at most. */
#pragma once

#include <stdint.h>

struct pace {
    int64_t alive_us;         /* between rounds while a main thread moves */
    int64_t quiet_us;         /* and while it does not */
    int64_t longest_quiet_us; /* the same for a job whose rounds are costly */
    int64_t stack_delay_us;   /* after new output, no stack is sampled for this long */
    int64_t output_trust_us;  /* new lines are a main thread's for this long after it was seen to write */
    int64_t window_us;        /* the shortest */
    int64_t nap_us;
};
