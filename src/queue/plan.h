/* Which waiting jobs start, and why the others do not. Pure: jobs and the time in, decisions out.
 *
 * Jobs are offered by falling priority, then by rising id. The first that lacks cores is the head. Later
 * jobs may fill the gaps for as long as the head has to wait for jobs ahead of it anyway. After that the
 * cores are reserved, so the head waits only for the gap-fillers that are running then. */
#pragma once

#include "src/queue/store/job.h"

enum wait_reason {
    WAIT_REASON_NONE,
    WAIT_REASON_HELD,
    WAIT_REASON_DEPENDENCY,
    WAIT_REASON_BACKOFF,
    WAIT_REASON_TOO_LARGE,
    WAIT_REASON_ARRAY_LIMIT,
    WAIT_REASON_BACKEND_LIMIT,
    WAIT_REASON_CORES,
    WAIT_REASON_RESERVED,
};

/* What the plan needs to know of a running job. */
struct plan_entry {
    int64_t id;
    int64_t submission;
    int priority;
    int cores; /* of the queue's own */
    const struct backend *backend;
};

struct plan {
    int total;
    int available;
    GArray *running; /* of struct plan_entry */
    struct plan_entry head;
    bool reserved;
    int64_t wake_us; /* when the first back-off that was met ends, or 0 */
};

/* Starts a round. PLAN is zeroed or comes from an earlier one. */
void plan_reset(struct plan *plan, int total, int available);
void plan_add_running(struct plan *plan, struct plan_entry entry);
void plan_clear(struct plan *plan);

struct plan_entry plan_entry_of(const struct job *job);

/* Whether JOB starts. If so, it is counted as running. One whose backend allots hosts must have got one. */
bool plan_offer(struct plan *plan, const struct job *job, int64_t now_us);

/* Has the queue plan again at WAKE_US, or before; 0 asks for nothing. */
void plan_wake_by(struct plan *plan, int64_t wake_us);

/* No job of BACKEND that is offered from now on would start. */
bool plan_is_closed(const struct plan *plan, const struct backend *backend);

enum wait_reason plan_wait_reason(const struct plan *plan, const struct job *job, int64_t now_us);

/* Whether the other waiting jobs of an array have WAIT_REASON too, if one has. */
bool plan_whole_array_waits(enum wait_reason wait_reason);

/* The wait reason in words. The caller frees it. */
char *plan_explain(const struct plan *plan, const struct job *job, int64_t now_us);
