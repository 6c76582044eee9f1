#include "src/queue/plan.h"

#include <inttypes.h>

#include "src/base/duration.h"

/* No back-off is this long, so the clock has been set back. */
#define IMPLAUSIBLE_BACKOFF_US (3600 * SECOND_US)

void plan_reset(struct plan *plan, int total, int available)
{
    plan_clear(plan);
    *plan = (struct plan){total, available, .running = g_array_new(FALSE, FALSE, sizeof(struct plan_entry))};
}

void plan_add_running(struct plan *plan, struct plan_entry entry)
{
    g_array_append_val(plan->running, entry);
}

void plan_clear(struct plan *plan)
{
    g_clear_pointer(&plan->running, g_array_unref);
}

struct plan_entry plan_entry_of(const struct job *job)
{
    const struct backend *backend = job_backend(job);
    return (struct plan_entry){job->id, job->submission, job->priority,
                               backend->cores == CORES_OWN ? job->cores : 0, backend};
}

static bool is_ahead(struct plan_entry one, struct plan_entry other)
{
    return one.priority != other.priority ? one.priority > other.priority : one.id < other.id;
}

static int running_of(const struct plan *plan, int64_t submission)
{
    int count = 0;
    for (unsigned i = 0; i < plan->running->len; i++)
        count += g_array_index(plan->running, struct plan_entry, i).submission == submission;
    return count;
}

static int running_on(const struct plan *plan, const struct backend *backend)
{
    int count = 0;
    for (unsigned i = 0; i < plan->running->len; i++)
        count += g_array_index(plan->running, struct plan_entry, i).backend == backend;
    return count;
}

static bool is_at_limit(const struct plan *plan, const struct backend *backend)
{
    return backend->most_at_once && running_on(plan, backend) >= backend->most_at_once;
}

static int cores_ahead_of(const struct plan *plan, struct plan_entry job)
{
    int cores = 0;
    for (unsigned i = 0; i < plan->running->len; i++) {
        struct plan_entry entry = g_array_index(plan->running, struct plan_entry, i);
        cores += is_ahead(entry, job) ? entry.cores : 0;
    }
    return cores;
}

enum wait_reason plan_wait_reason(const struct plan *plan, const struct job *job, int64_t now_us)
{
    if (job->held)
        return WAIT_REASON_HELD;
    if (job->blocker)
        return WAIT_REASON_DEPENDENCY;
    if (job->not_before_us > now_us && job->not_before_us - now_us < IMPLAUSIBLE_BACKOFF_US)
        return WAIT_REASON_BACKOFF;
    if (plan_entry_of(job).cores > plan->total)
        return WAIT_REASON_TOO_LARGE;
    if (job->array_limit && running_of(plan, job->submission) >= job->array_limit)
        return WAIT_REASON_ARRAY_LIMIT;
    if (is_at_limit(plan, job_backend(job)))
        return WAIT_REASON_BACKEND_LIMIT;
    if (job_backend(job)->cores != CORES_OWN)
        return WAIT_REASON_NONE;
    if (job->cores > plan->available)
        return WAIT_REASON_CORES;
    return plan->reserved && is_ahead(plan->head, plan_entry_of(job)) ? WAIT_REASON_RESERVED
                                                                      : WAIT_REASON_NONE;
}

void plan_wake_by(struct plan *plan, int64_t wake_us)
{
    if (wake_us && (!plan->wake_us || wake_us < plan->wake_us))
        plan->wake_us = wake_us;
}

bool plan_offer(struct plan *plan, const struct job *job, int64_t now_us)
{
    enum wait_reason wait_reason = plan_wait_reason(plan, job, now_us);
    if (wait_reason == WAIT_REASON_NONE) {
        plan_add_running(plan, plan_entry_of(job));
        plan->available -= plan_entry_of(job).cores;
    } else if (wait_reason == WAIT_REASON_CORES && !plan->head.id) {
        plan->head = plan_entry_of(job);
        plan->reserved = cores_ahead_of(plan, plan->head) + job->cores <= plan->total;
    } else if (wait_reason == WAIT_REASON_BACKOFF) {
        plan_wake_by(plan, job->not_before_us);
    }
    return wait_reason == WAIT_REASON_NONE;
}

bool plan_is_closed(const struct plan *plan, const struct backend *backend)
{
    return is_at_limit(plan, backend) ||
           (backend->cores == CORES_OWN && (plan->available == 0 || plan->reserved));
}

bool plan_whole_array_waits(enum wait_reason wait_reason)
{
    return wait_reason != WAIT_REASON_NONE && wait_reason != WAIT_REASON_HELD &&
           wait_reason != WAIT_REASON_BACKOFF;
}

char *plan_explain(const struct plan *plan, const struct job *job, int64_t now_us)
{
    const char *plural = job->cores == 1 ? "" : "s";
    switch (plan_wait_reason(plan, job, now_us)) {
    case WAIT_REASON_HELD:
        return g_strdup("held");
    case WAIT_REASON_DEPENDENCY:
        return g_strdup_printf("runs after job %" PRId64, job->blocker);
    case WAIT_REASON_BACKOFF: {
        g_autofree char *left = duration_format(job->not_before_us - now_us);
        return g_strdup_printf("rerun in %s", left);
    }
    case WAIT_REASON_TOO_LARGE:
        return g_strdup_printf("needs %d cores; the queue has only %d now", job->cores, plan->total);
    case WAIT_REASON_ARRAY_LIMIT:
        return g_strdup_printf("its array runs %d at a time", job->array_limit);
    case WAIT_REASON_BACKEND_LIMIT:
        return g_strdup_printf("%d jobs are in %s already", running_on(plan, job_backend(job)),
                               job_backend(job)->batch_system);
    case WAIT_REASON_CORES:
        return g_strdup_printf("needs %d core%s, %d free", job->cores, plural, plan->available);
    case WAIT_REASON_RESERVED:
        return g_strdup_printf("cores are kept for job %" PRId64, plan->head.id);
    default:
        return g_strdup("about to start");
    }
}
