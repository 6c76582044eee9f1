/* Which node each waiting job gets. Pure: candidates, jobs and the time in, decisions out.
 *
 * A job goes to the fullest node that has room, which keeps others free for large jobs. The first job that
 * finds none has one node kept for it. A rerun waits a while for another node than its last. */
#pragma once

#include "src/base/duration.h"
#include "src/queue/store/job.h"

#define CHOICE_PATIENCE_US (600 * SECOND_US)

/* A node that may start jobs. */
struct candidate {
    const char *name;
    int cores;
    int free;
    bool kept;
    const json_t *greeting; /* its agent's, which tells the platform */
};

/* The candidate for JOB, whose cores it takes; or NULL. LAST is the node of the attempt before, or NULL.
 * WAKE_US is lowered to when the answer may change by itself; 0 stands for never. */
const struct candidate *choice_make(GArray *candidates, const struct job *job, const char *last,
                                    int64_t now_us, int64_t *wake_us);

/* No job that is offered from now on would get one. */
bool choice_is_closed(const GArray *candidates);

/* Why JOB waits for one of CANDIDATES. The caller frees it. */
char *choice_explain(const GArray *candidates, const struct job *job, const char *last, int64_t now_us);
