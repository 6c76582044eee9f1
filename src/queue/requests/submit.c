/* Takes a submission, or refuses it at once. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/queue/lifecycle.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/requests/job_limits.h"
#include "src/queue/requests/requests.h"
#include "src/queue/transfer/inputs.h"

#define MOST_UNFINISHED 100000
#define MOST_DEPENDENCIES 10000
/* Kept free for the jobs that were taken already. */
#define ROOM_TO_SUBMIT (512 * 1024)

static int count_cores(const struct backend *backend, const json_t *body, int total)
{
    int64_t cores = wire_integer(body, "cores");
    if (backend->cores == CORES_TASKS)
        return (int)CLAMP(wire_integer(body, "tasks"), 0, SPEC_MOST_CORES);
    /* A launcher without a count, like --whole-node, asks for all. */
    if (backend->cores == CORES_OF_NODE)
        return cores < SPEC_MOST_CORES ? (int)cores : 0;
    return (int)MIN(cores, total);
}

static GBytes *read_environment(const struct request *request)
{
    GBytes *environment = wire_unpack_blob(json_object_get(request->body, "environment"));
    for (const struct queue_backend *each = request->queue->backends; environment && each->row; each++)
        if (each->state)
            environment = each->row->service->screen_environment(each->state, environment, request->reply);
    return environment;
}

static bool read_job(const struct request *request, struct job *job, GError **error)
{
    const json_t *body = request->body;
    int total = placement_total(request->queue->placement);
    int64_t cores = wire_integer(body, "cores");
    int64_t priority = wire_integer(body, "priority");
    int64_t limit = wire_integer(body, "array_limit");
    const char *label = json_get_text(body, "label");
    if (!label || strlen(label) > SPEC_LONGEST_LABEL || cores < 1 || priority < -SPEC_LARGEST_PRIORITY ||
        priority > SPEC_LARGEST_PRIORITY || limit < 0 || limit > ARRAY_LARGEST_INDEX)
        return error_set(error, "the request has a malformed label, size or priority");
    const char *name =
        json_get_text(body, "backend") ? json_get_text(body, "backend") : request->queue->config.backend;
    const struct backend *backend = backend_find(name);
    if (!backend)
        return error_set(error, "this version has no backend '%s'", name);
    if (!json_is_true(json_object_get(body, "cores_guessed")) &&
        !job_limits_check_cores(backend, cores, total, error))
        return false;
    *job = (struct job){
        .array_limit = (int)limit,
        .label = g_strdup(label),
        .backend = g_strdup(name),
        .cores = count_cores(backend, body, total),
        .priority = (int)priority,
        .held = json_is_true(json_object_get(body, "hold")),
        .submitted_us = request->now_us,
    };
    return true;
}

/* Those of the last attempt of the last job. */
static struct spec_marks longest_marks(const struct request *request, const struct job *job,
                                       const struct spec *spec)
{
    const json_t *indices = json_object_get(request->body, "array");
    size_t last = MAX(json_array_size(indices), 1) - 1;
    int index = (int)CLAMP(json_integer_value(json_array_get(indices, last)), 0, ARRAY_LARGEST_INDEX);
    return (struct spec_marks){job->submission + (int64_t)last, job->submission, index, spec->retries + 1,
                               job->label};
}

static bool add_submission(const struct request *request, struct job *job, GError **error)
{
    g_auto(Spec) spec = {0};
    if (!spec_unpack(json_object_get(request->body, "spec"), &spec, error))
        return false;
    g_autoptr(GBytes) environment = read_environment(request);
    g_autoptr(GBytes) script = wire_unpack_blob(json_object_get(request->body, "script"));
    if (!environment || g_bytes_get_size(environment) > SPEC_LARGEST_PART ||
        (script && (!spec.interpreter[0] || g_bytes_get_size(script) > SPEC_LARGEST_PART)))
        return error_set(error, "the request has a malformed environment or script");
    if (spec.inputs && !inputs_is_name(spec.inputs))
        return error_set(error, "the request has malformed input files");
    g_autofree char *inputs = inputs_folder(request->queue->home, spec.inputs);
    if (inputs && access(inputs, F_OK) != 0)
        return error_from_errno(error, "the copy of the job's input files is gone: %s", inputs);
    struct spec_marks marks = longest_marks(request, job, &spec);
    if (!job_limits_check_output_names(&spec, &marks, error))
        return false;
    job->engine = g_strdup(json_get_text(spec.engine, "name"));
    if (json_array_size(json_object_get(spec.engine, "platforms")) > 0)
        job->platforms = wire_unpack_words(json_object_get(spec.engine, "platforms"));
    job->announced = json_get_text(spec.webhook, "url") != NULL;
    store_add_submission(request->queue->store, job->submission, &spec, environment, script);
    return true;
}

static bool add_dependencies(const struct request *request, int64_t id, const char *key, bool must_complete,
                             GError **error)
{
    struct store *store = request->queue->store;
    g_autoptr(GArray) ranges = ranges_unpack(json_object_get(request->body, key), error);
    if (!ranges)
        return false;
    if (ranges->len > MOST_DEPENDENCIES)
        return error_set(error, "a job may run after at most %d ids or ranges", MOST_DEPENDENCIES);
    for (unsigned i = 0; i < ranges->len; i++) {
        struct range range = ranges_at(ranges, i);
        if (store_count_jobs(store, range) <= range.last - range.first) {
            g_autofree char *ids = ranges_format(range);
            return error_set(error, "cannot run after %s: %s", ids,
                             range.first == range.last ? "there is no such job"
                                                       : "not all of those jobs exist");
        }
        store_add_dependency(store, id, range, must_complete);
    }
    return true;
}

static bool add_jobs(struct request *request, struct job *job, GError **error)
{
    struct store *store = request->queue->store;
    const json_t *indices = json_object_get(request->body, "array");
    size_t count = MAX(json_array_size(indices), 1);
    if (count > ARRAY_MOST_JOBS)
        return error_set(error, "an array may have at most %d jobs", ARRAY_MOST_JOBS);
    if (store_count_unfinished(store) + (int64_t)count > MOST_UNFINISHED)
        return error_set(error, "the queue holds at most %d unfinished jobs", MOST_UNFINISHED);
    int64_t failed = store_failed_dependency(store, job->submission);
    if (failed)
        wire_remark(request->reply, "warnings", "job %" PRId64 " did not complete, so this one is cancelled",
                    failed);
    for (size_t i = 0; i < count; i++) {
        const json_t *index = json_array_get(indices, i);
        job->id = job->submission + (int64_t)i;
        job->array_index = index ? (int)CLAMP(json_integer_value(index), 0, ARRAY_LARGEST_INDEX) : -1;
        store_add_job(store, job);
        if (job->announced)
            store_add_webhook(store, job);
    }
    /* Only once all are there, or each would seem to be the last of its array to end. */
    for (size_t i = 0; failed && i < count; i++) {
        g_auto(Job) added = {0};
        if (store_get_job(store, job->submission + (int64_t)i, &added))
            lifecycle_abandon(store, &added, failed, request->now_us);
    }
    store_review_blockers(store, job->submission);
    request->submitted = (int64_t)count;
    return true;
}

static bool submit(struct request *request, GError **error)
{
    g_auto(Job) job = {0};
    if (!read_job(request, &job, error) || !home_has_room(request->queue->home, ROOM_TO_SUBMIT, error))
        return false;
    job.submission = store_next_id(request->queue->store);
    if (!add_submission(request, &job, error) ||
        !add_dependencies(request, job.submission, "after", true, error) ||
        !add_dependencies(request, job.submission, "after_any", false, error) ||
        !add_jobs(request, &job, error))
        return false;
    g_autofree char *ids = ranges_format((struct range){job.submission, job.id});
    json_object_set_new(request->reply, "ids", json_string(ids));
    request->log_line = g_strdup_printf("job %s submitted: %s", ids, job.label);
    return true;
}

bool submit_handle(struct request *request, GError **error)
{
    if (submit(request, error))
        return true;
    inputs_remove(request->queue->home, json_get_text(json_object_get(request->body, "spec"), "inputs"));
    return false;
}
