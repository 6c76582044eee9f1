/* Tells clients of jobs. Nothing here reads a job's environment. */
#include <inttypes.h>
#include <string.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/requests/selection.h"
#include "src/queue/run.h"

/* A page is cut by its rough size in JSON values, since one job may have a thousand ranks. */
#define PAGE_WEIGHT 10000
#define WEIGHT_OF_BRIEF 5
#define WEIGHT_OF_SUMMARY 30
#define WEIGHT_OF_RANK 50

struct page {
    const struct request *request;
    enum wire_detail detail;
    json_t *jobs;
    size_t weight;
    int64_t last;
    int64_t most_idle; /* of the jobs that are not running; the rest are only counted */
    int64_t in_state[JOB_DONE + 1];
};

static json_t *time_or_null(int64_t time_us)
{
    return time_us ? json_seconds(time_us) : json_null();
}

static json_t *reason_of(const struct request *request, const struct job *job, const struct run *run)
{
    if (run && (run->trouble || run->cancelling))
        return json_text(run->trouble ? run->trouble : "being cancelled");
    if (job->state != JOB_TO_DO)
        return json_text(job->note);
    const struct queue *queue = request->queue;
    bool may_start = plan_wait_reason(&queue->plan, job, request->now_us) == WAIT_REASON_NONE;
    if (queue->trouble && may_start)
        return json_text(queue->trouble);
    const struct queue_backend *backend = queue_find_backend(queue, job_backend(job));
    g_autofree char *reason = may_start && backend->state
                                  ? backend->row->service->explain(backend->state, job, request->now_us)
                                  : plan_explain(&queue->plan, job, request->now_us);
    g_autofree char *with_note = reason && job->note ? g_strconcat(reason, "; ", job->note, NULL) : NULL;
    return json_text(with_note ? with_note : reason);
}

static void add_spec(struct page *page, const struct job *job, json_t *entry)
{
    g_auto(Spec) spec = {0};
    if (!store_get_spec(page->request->queue->store, job->submission, &spec))
        return;
    json_t *command = json_array();
    for (char **word = spec.command; *word; word++) {
        json_array_append_new(command, json_text(*word));
        page->weight += 1 + strlen(*word) / 100;
    }
    json_object_set_new(entry, "command", command);
    json_object_set_new(entry, "folder", json_text(spec.folder));
    if (spec.engine)
        json_object_set(entry, "output_files", json_object_get(spec.engine, "outputs"));
    json_object_set_new(entry, "retries", json_integer(spec.retries));
    struct spec_marks marks = job_marks(job, MAX(job->attempt + (job->state == JOB_TO_DO), 1));
    g_autofree char *output = spec_expand(&spec, spec.output, &marks);
    g_autofree char *error = spec_expand(&spec, spec.error, &marks);
    json_object_set_new(entry, "output", json_text(output));
    json_object_set_new(entry, "error", json_text(error));
}

/* Of the attempts that have ended. Reading their results is slow, and most jobs tell it without. */
static void add_usage(struct store *store, const struct job *job, json_t *entry)
{
    bool is_plain = job->attempt == 1 && job->cores > 0 && job->state == JOB_DONE;
    double seconds =
        is_plain && job->started_us ? duration_seconds(MAX(job->ended_us - job->started_us, 0)) : 0;
    double core_seconds = seconds * job->cores;
    bool has_results = !is_plain && job->attempt > (job->state == JOB_RUNNING);
    g_autoptr(json_t) results = has_results ? store_get_results(store, job->id, 0) : NULL;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        double started = wire_number(result, "started");
        double span = started > 0 ? CLAMP(wire_number(result, "ended") - started, 0, 1e9) : 0;
        double ranks =
            (double)json_array_size(json_object_get(result, "ranks")) + wire_number(result, "ranks_left_out");
        seconds += span;
        core_seconds += span * (job->cores ? job->cores : CLAMP(ranks, 1, SPEC_MOST_CORES));
    }
    json_object_set_new(entry, "run_seconds", json_real(seconds));
    json_object_set_new(entry, "core_seconds", json_real(core_seconds));
}

static void add_summary(struct page *page, const struct job *job, const struct run *run, json_t *entry)
{
    bool in_array = job->array_index >= 0;
    json_t *status = run_status(run);
    json_object_set_new(entry, "outcome",
                        json_text(job->state == JOB_DONE ? verdict_name(job->outcome) : NULL));
    json_object_set_new(entry, "reason", reason_of(page->request, job, run));
    json_object_set_new(entry, "backend", json_text(job->backend));
    json_object_set_new(entry, "engine", json_text(job->engine));
    for (const struct backend *const *row = backend_table; *row; row++)
        if ((*row)->listing_key)
            json_object_set_new(entry, (*row)->listing_key, json_null());
    json_object_set_new(entry, "held", json_boolean(job->held));
    json_object_set_new(entry, "cores", json_integer(job->cores));
    json_object_set_new(entry, "cpus", json_text(run ? run->attempt.cpus : NULL));
    json_object_set_new(entry, "priority", json_integer(job->priority));
    json_object_set_new(entry, "array_id", in_array ? json_integer(job->submission) : json_null());
    json_object_set_new(entry, "array_index", in_array ? json_integer(job->array_index) : json_null());
    json_object_set_new(entry, "attempt", json_integer(job->attempt));
    json_object_set_new(entry, "submitted", json_seconds(job->submitted_us));
    json_object_set_new(entry, "started", time_or_null(job->started_us));
    json_object_set_new(entry, "ended", time_or_null(job->ended_us));
    add_usage(page->request->queue->store, job, entry);
    add_spec(page, job, entry);
    if (json_get_text(entry, "folder"))
        json_object_set_new(entry, "last_attempt",
                            json_integer(job->earlier_attempts + wire_integer(entry, "retries") + 1));
    json_object_del(status, "marker");
    if (page->detail < DETAIL_FULL) {
        json_object_del(status, "files");
        json_object_del(status, "convergence");
    }
    page->weight += WEIGHT_OF_RANK * json_array_size(json_object_get(status, "files"));
    json_object_set_new(entry, "status", status ? status : json_null());
    page->weight += WEIGHT_OF_SUMMARY + WEIGHT_OF_RANK * json_array_size(json_object_get(status, "ranks"));
}

static void add_history(struct page *page, const struct job *job, json_t *entry)
{
    struct store *store = page->request->queue->store;
    g_autoptr(GArray) after = store_get_dependencies(store, job->submission, true);
    g_autoptr(GArray) after_any = store_get_dependencies(store, job->submission, false);
    json_t *attempts = store_get_results(store, job->id, 0);
    json_object_set_new(entry, "after", ranges_pack(after));
    json_object_set_new(entry, "after_any", ranges_pack(after_any));
    json_object_set_new(entry, "attempts", attempts);
    page->weight += 3 * (size_t)(after->len + after_any->len);
    for (size_t i = 0; i < json_array_size(attempts); i++)
        page->weight +=
            WEIGHT_OF_SUMMARY +
            WEIGHT_OF_RANK * json_array_size(json_object_get(json_array_get(attempts, i), "ranks"));
}

static void add_last_host(struct store *store, const struct job *job, json_t *entry)
{
    struct attempt attempt = {0};
    if (store_get_attempt(store, job->id, job->attempt, &attempt))
        json_object_set_new(entry, "last_host", json_text(attempt.host));
    backend_clear_attempt(&attempt);
}

static bool add_job(const struct job *job, void *context)
{
    struct page *page = context;
    page->in_state[MIN(job->state, JOB_DONE)]++;
    if (job->state != JOB_RUNNING && page->in_state[JOB_TO_DO] + page->in_state[JOB_DONE] > page->most_idle)
        return true;
    const struct run *run = job->state == JOB_RUNNING ? run_find(page->request->queue, job->id) : NULL;
    json_t *entry =
        json_pack("{sI ss so so}", "id", (json_int_t)job->id, "state", job_state_name(job->state), "label",
                  json_text(job->label), "host", json_text(run ? run->attempt.host : NULL));
    if (job_backend(job)->cores == CORES_OF_NODE && job->state == JOB_DONE)
        add_last_host(page->request->queue->store, job, entry);
    if (page->detail >= DETAIL_SUMMARY)
        add_summary(page, job, run, entry);
    if (page->detail >= DETAIL_FULL)
        add_history(page, job, entry);
    if (run && run->backend && run->backend->describe)
        run->backend->describe(&run->attempt, entry);
    json_array_append_new(page->jobs, entry);
    page->last = job->id;
    page->weight += WEIGHT_OF_BRIEF;
    return page->weight < PAGE_WEIGHT;
}

bool listing_handle_list(struct request *request, GError **error)
{
    g_auto(Selection) selection = {0};
    if (!selection_read(request, &selection, error))
        return false;
    int64_t after = CLAMP(wire_integer(request->body, "after"), 0, RANGES_LARGEST_ID);
    int64_t detail = CLAMP(wire_integer(request->body, "detail"), DETAIL_BRIEF, DETAIL_FULL);
    struct page page = {request, (enum wire_detail)detail, json_array(), .most_idle = INT64_MAX};
    if (json_object_get(request->body, "most_idle"))
        page.most_idle = wire_integer(request->body, "most_idle");
    json_object_set_new(request->reply, "jobs", page.jobs);
    if (after == 0)
        selection_check(&selection, request->reply);
    if (!selection_each(&selection, json_is_true(json_object_get(request->body, "unfinished")), after,
                        add_job, &page))
        json_object_set_new(request->reply, "after", json_integer(page.last));
    json_object_set_new(request->reply, "waiting", json_integer(page.in_state[JOB_TO_DO]));
    json_object_set_new(request->reply, "ended", json_integer(page.in_state[JOB_DONE]));
    const struct placement *placement = request->queue->placement;
    json_object_set_new(request->reply, "cores", json_integer(placement_total(placement)));
    json_object_set_new(request->reply, "free_cores", json_integer(placement_available(placement)));
    return true;
}

static bool complain_unless_completed(const struct job *job, void *reply)
{
    if (job->outcome != VERDICT_COMPLETED)
        wire_remark(reply, "complaints", "job %" PRId64 ": %s%s%s%s", job->id, verdict_name(job->outcome),
                    job->note ? " (" : "", job->note ? job->note : "", job->note ? ")" : "");
    return true;
}

bool listing_handle_wait(struct request *request, GError **error)
{
    /* A parked request comes back after every change, so it remembers one job that it is waiting for. */
    g_auto(Job) awaited = {0};
    request->parked =
        store_get_job(request->queue->store, wire_integer(request->body, "awaited"), &awaited) &&
        awaited.state != JOB_DONE;
    if (request->parked)
        return true;
    g_auto(Selection) selection = {0};
    if (!selection_read(request, &selection, error))
        return false;
    /* A mistyped id is told at once, and not after the others have run for a day. */
    if (!json_object_get(request->body, "awaited"))
        selection_check(&selection, request->reply);
    if (json_object_get(request->reply, "complaints"))
        return true;
    int64_t unfinished = selection_last_unfinished(&selection);
    json_object_set_new(request->body, "awaited", json_integer(unfinished));
    request->parked = unfinished != 0;
    if (!request->parked) {
        selection_check(&selection, request->reply);
        selection_each(&selection, false, 0, complain_unless_completed, request->reply);
    }
    return true;
}

/* The files of each attempt above "after" that has begun to write them. */
bool listing_handle_outputs(struct request *request, GError **error)
{
    g_auto(Job) job = {0};
    int64_t id = wire_integer(request->body, "id");
    if (!store_get_job(request->queue->store, id, &job))
        return error_set(error, "there is no job %" PRId64, id);
    const struct run *run = run_find(request->queue, id);
    g_autoptr(json_t) status = run_status(run);
    int begun = job.attempt - (run && !status);
    json_t *outputs = json_array();
    for (int number = (int)CLAMP(wire_integer(request->body, "after"), 0, begun) + 1; number <= begun;
         number++) {
        struct attempt attempt = {0};
        if (store_get_attempt(request->queue->store, id, number, &attempt))
            json_array_append_new(outputs, json_pack("{si so so}", "attempt", number, "output",
                                                     wire_pack_bytes(attempt.output), "error",
                                                     wire_pack_bytes(attempt.error)));
        backend_clear_attempt(&attempt);
    }
    json_object_set_new(request->reply, "outputs", outputs);
    json_object_set_new(request->reply, "done", json_boolean(job.state == JOB_DONE));
    return true;
}
