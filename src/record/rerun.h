/* The one rule for reruns, followed by yawatch --retries and by the queue. */
#pragma once

#include "src/record/result.h"

struct rerun {
    bool wanted;
    int64_t delay_us;
    const char *refusal; /* for people, when a reaped job gets no rerun though retries are left; or NULL */
};

/* RESULTS are the job's so far, the newest last. */
struct rerun rerun_decide(const GPtrArray *results, int64_t retries);
