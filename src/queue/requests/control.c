/* Changes to stored jobs. A job that a change does not apply to is passed over, with a complaint if it was
 * named by its own id. */
#include <inttypes.h>

#include "src/queue/lifecycle.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/requests/selection.h"

/* The client asks again for the rest, so that others get their turn in between. */
#define JOBS_A_REQUEST 2000

/* Gives NULL when it has changed JOB, else why not: words that follow "job 7". */
typedef const char *change_fn(struct request *request, struct job *job);

static bool collect(const struct job *job, void *ids)
{
    return g_array_append_val(ids, job->id)->len < JOBS_A_REQUEST;
}

static bool change_each(struct request *request, change_fn *change, bool unfinished, GError **error)
{
    g_auto(Selection) selection = {0};
    if (!selection_read(request, &selection, error))
        return false;
    int64_t after = CLAMP(wire_integer(request->body, "after"), 0, RANGES_LARGEST_ID);
    if (after == 0)
        selection_check(&selection, request->reply);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    if (!selection_each(&selection, unfinished && !selection.by_id, after, collect, ids))
        json_object_set_new(request->reply, "after", json_integer(g_array_index(ids, int64_t, ids->len - 1)));
    int changed = 0;
    for (unsigned i = 0; i < ids->len; i++) {
        g_auto(Job) job = {0};
        if (!store_get_job(selection.store, g_array_index(ids, int64_t, i), &job))
            continue;
        const char *refusal = change(request, &job);
        if (refusal && selection_names(&selection, job.id))
            wire_remark(request->reply, "complaints", "job %" PRId64 " %s", job.id, refusal);
        changed += !refusal;
    }
    json_object_set_new(request->reply, "changed", json_integer(changed));
    request->log_line = g_strdup_printf("%s: %d job%s", json_get_text(request->body, "ask"), changed,
                                        changed == 1 ? "" : "s");
    return true;
}

static const char *cancel(struct request *request, struct job *job)
{
    if (job->state == JOB_DONE && job->outcome != VERDICT_CANCELLED)
        return "has already ended";
    if (job->state != JOB_DONE)
        g_array_append_val(job->state == JOB_RUNNING ? request->cancelled : request->withdrawn, job->id);
    lifecycle_cancel(request->queue->store, job, request->now_us);
    return NULL;
}

static const char *update_waiting(struct request *request, const struct job *job)
{
    const char *batch_system = job_backend(job)->batch_system;
    if (job->state == JOB_RUNNING && batch_system) {
        g_autofree char *refusal = g_strconcat("is already handed to ", batch_system, NULL);
        return g_intern_string(refusal);
    }
    if (job->state != JOB_TO_DO)
        return job->state == JOB_RUNNING ? "is already running" : "has already ended";
    store_update_job(request->queue->store, job);
    return NULL;
}

static const char *hold(struct request *request, struct job *job)
{
    job->held = true;
    return update_waiting(request, job);
}

static const char *release(struct request *request, struct job *job)
{
    job->held = false;
    return update_waiting(request, job);
}

static const char *prioritize(struct request *request, struct job *job)
{
    job->priority =
        (int)CLAMP(wire_integer(request->body, "priority"), -SPEC_LARGEST_PRIORITY, SPEC_LARGEST_PRIORITY);
    return update_waiting(request, job);
}

static const char *rerun(struct request *request, struct job *job)
{
    if (job->state != JOB_DONE)
        return "has not ended";
    if (job->outcome == VERDICT_COMPLETED && json_is_true(json_object_get(request->body, "failed")))
        return "has completed";
    int64_t failed = store_failed_dependency(request->queue->store, job->submission);
    if (failed) {
        bool exists = store_count_jobs(request->queue->store, (struct range){failed, failed}) > 0;
        g_snprintf(request->refusal, sizeof request->refusal,
                   "runs after job %" PRId64 ", which did not complete%s", failed,
                   exists ? "; rerun that one too" : " and was purged; submit it anew");
        return request->refusal;
    }
    lifecycle_rerun(request->queue->store, job);
    return NULL;
}

static const char *purge(struct request *request, struct job *job)
{
    if (job->state != JOB_DONE)
        return "has not ended";
    int64_t age_us = wire_integer(request->body, "older_than");
    if (age_us > 0 && request->now_us - job->ended_us < age_us)
        return "ended too recently";
    struct store *store = request->queue->store;
    g_autofree char *input_copy = store_get_input_copy(store, job->submission);
    store_remove_job(store, job);
    g_autofree char *still_needed = input_copy ? store_get_input_copy(store, job->submission) : NULL;
    if (input_copy && !still_needed)
        g_ptr_array_add(request->unused_inputs, g_steal_pointer(&input_copy));
    return NULL;
}

bool control_handle_cancel(struct request *request, GError **error)
{
    g_autoptr(GArray) withdrawn = request->withdrawn = g_array_new(FALSE, FALSE, sizeof(int64_t));
    if (!change_each(request, cancel, true, error))
        return false;
    lifecycle_abandon_dependents(request->queue->store, withdrawn, request->now_us);
    return true;
}

bool control_handle_hold(struct request *request, GError **error)
{
    return change_each(request, hold, true, error);
}

bool control_handle_release(struct request *request, GError **error)
{
    return change_each(request, release, true, error);
}

bool control_handle_priority(struct request *request, GError **error)
{
    return change_each(request, prioritize, true, error);
}

bool control_handle_rerun(struct request *request, GError **error)
{
    return change_each(request, rerun, false, error);
}

bool control_handle_purge(struct request *request, GError **error)
{
    return change_each(request, purge, false, error);
}
