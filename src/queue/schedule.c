#include "src/queue/schedule.h"

#include "src/queue/lifecycle.h"
#include "src/queue/run.h"

/* Less than a submission asks for, so that the jobs that were taken can still run. */
#define ROOM_TO_START (128 * 1024)
/* How far behind the head the search for gap-fillers goes. */
#define MOST_MISFITS 1000

struct round {
    struct plan *plan;
    int64_t now_us;
    GArray *starting; /* of struct allotment */
    int misfits;
};

static enum store_step offer(const struct job *job, void *context)
{
    struct round *round = context;
    enum wait_reason wait_reason = plan_wait_reason(round->plan, job, round->now_us);
    if (plan_offer(round->plan, job, round->now_us))
        g_array_append_vals(round->starting, &(struct allotment){job->id, NULL}, 1);
    round->misfits += wait_reason == WAIT_REASON_CORES;
    if (plan_is_closed(round->plan, job_backend(job)) || round->misfits >= MOST_MISFITS)
        return STORE_STOP;
    return plan_whole_array_waits(wait_reason) ? STORE_NEXT_SUBMISSION : STORE_NEXT_JOB;
}

static void reset_plan(struct queue *queue)
{
    plan_reset(&queue->plan, placement_total(queue->placement), placement_available(queue->placement));
    for (unsigned i = 0; i < queue->runs->len; i++)
        plan_add_running(&queue->plan, ((struct run *)queue->runs->pdata[i])->entry);
}

static void begin_attempt(struct queue *queue, struct allotment allotment, int64_t now_us)
{
    g_auto(Job) job = {0};
    g_auto(Spec) spec = {0};
    if (!store_get_job(queue->store, allotment.job, &job) ||
        !store_get_spec(queue->store, job.submission, &spec))
        return;
    struct spec_marks marks = job_marks(&job, job.attempt + 1);
    struct attempt attempt = {
        .job = job.id,
        .number = marks.attempt,
        .started_us = now_us,
        .backend = g_strdup(job.backend),
        .host = g_strdup(allotment.host ? allotment.host : g_get_host_name()),
        .boot = g_strdup(allotment.host ? "" : backend_boot_id()),
        .cpus = placement_choose(queue->placement, plan_entry_of(&job).cores),
        .output = spec_expand(&spec, spec.output, &marks),
        .error = spec_expand(&spec, spec.error, &marks),
    };
    if (g_strcmp0(attempt.output, attempt.error) == 0)
        g_clear_pointer(&attempt.error, g_free);
    lifecycle_start(queue->store, &job, &attempt);
    run_add(queue, &job, &attempt);
}

static bool start_jobs(struct queue *queue, GError **error)
{
    g_autoptr(GArray) starting = g_array_new(FALSE, FALSE, sizeof(struct allotment));
    int64_t now_us = g_get_real_time();
    store_begin(queue->store);
    for (const struct queue_backend *backend = queue->backends; backend->row; backend++) {
        if (backend->state)
            backend->row->service->allot(backend->state, starting, now_us);
        else if (!plan_is_closed(&queue->plan, backend->row))
            store_each_waiting(queue->store, backend->row->name, offer,
                               &(struct round){&queue->plan, now_us, starting, 0});
    }
    if (starting->len > 0 && !home_has_room(queue->home, ROOM_TO_START, error)) {
        store_rollback(queue->store, error);
        return false;
    }
    for (unsigned i = 0; i < starting->len; i++)
        begin_attempt(queue, g_array_index(starting, struct allotment, i), now_us);
    return store_commit(queue->store, error);
}

void schedule_round(struct queue *queue)
{
    g_autoptr(GError) error = NULL;
    unsigned known = queue->runs->len;
    reset_plan(queue);
    if (!start_jobs(queue, &error)) {
        g_ptr_array_set_size(queue->runs, (int)known);
        reset_plan(queue);
        if (g_strcmp0(queue->trouble, error->message) != 0)
            log_write(queue->log, "cannot start jobs: %s", error->message);
    }
    g_free(queue->trouble);
    queue->trouble = error ? g_strdup(error->message) : NULL;
}
