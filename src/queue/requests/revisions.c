/* What yactl rerun asks before a rerun: the stored scripts and options, and to replace them. */
#include <inttypes.h>

#include "src/base/error.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/requests/job_limits.h"
#include "src/queue/requests/selection.h"

#define BYTES_A_PAGE (1024 * 1024)
#define BYTES_OF_A_SPEC 2000
#define JOBS_A_PAGE 10000

struct sources {
    struct request *request;
    json_t *list;
    int64_t last_submission;
    int64_t last_job;
    size_t bytes;
    int jobs;
};

static bool add_source(const struct job *job, void *context)
{
    struct sources *sources = context;
    struct store *store = sources->request->queue->store;
    bool is_rerun =
        job->state == JOB_DONE && !(job->outcome == VERDICT_COMPLETED &&
                                    json_is_true(json_object_get(sources->request->body, "failed")));
    g_auto(Spec) spec = {0};
    g_autoptr(GBytes) environment = NULL;
    g_autoptr(GBytes) script = NULL;
    if (is_rerun && job->submission != sources->last_submission &&
        store_get_spec(store, job->submission, &spec) &&
        store_get_inputs(store, job->submission, &environment, &script)) {
        sources->last_submission = job->submission;
        sources->bytes += BYTES_OF_A_SPEC + (script ? g_bytes_get_size(script) : 0);
        json_array_append_new(sources->list, json_pack("{sI sI si so so so}", "id", (json_int_t)job->id,
                                                       "submission", (json_int_t)job->submission, "cores",
                                                       job->cores, "backend", json_text(job->backend), "spec",
                                                       spec_pack(&spec), "script", wire_pack_blob(script)));
    }
    sources->last_job = job->id;
    return sources->bytes < BYTES_A_PAGE && ++sources->jobs < JOBS_A_PAGE;
}

bool revisions_handle_sources(struct request *request, GError **error)
{
    g_auto(Selection) selection = {0};
    if (!selection_read(request, &selection, error))
        return false;
    struct sources sources = {request, .list = json_array()};
    json_object_set_new(request->reply, "sources", sources.list);
    if (!selection_each(&selection, false, CLAMP(wire_integer(request->body, "after"), 0, RANGES_LARGEST_ID),
                        add_source, &sources))
        json_object_set_new(request->reply, "after", json_integer(sources.last_job));
    return true;
}

static bool change_cores(struct request *request, const struct job *job, GError **error)
{
    int64_t cores = CLAMP(wire_integer(request->body, "cores"), 0, SPEC_MOST_CORES);
    int total = placement_total(request->queue->placement);
    const struct backend *backend = backend_find(job->backend);
    if (backend && !job_limits_check_cores(backend, cores, total, error))
        return false;
    /* All of a node is stored as none. */
    if (cores > 0)
        store_set_cores(request->queue->store, job->submission, cores < SPEC_MOST_CORES ? (int)cores : 0);
    return true;
}

static bool widen_marks(const struct job *job, void *context)
{
    struct spec_marks *marks = context;
    if (job->submission != marks->array)
        return false;
    marks->job = job->id;
    marks->index = MAX(marks->index, job->array_index);
    marks->attempt = MAX(marks->attempt, job->attempt);
    return true;
}

/* Every job of the array gets the new names, and its attempts go on counting from the last. */
static bool check_output_names(struct store *store, const struct job *job, const struct spec *spec,
                               GError **error)
{
    struct spec_marks marks = {.array = job->submission, .label = job->label};
    store_each_job(store, &(struct store_filter){.ids = {job->submission, RANGES_LARGEST_ID}}, widen_marks,
                   &marks);
    marks.attempt += spec->retries + 1;
    return job_limits_check_output_names(spec, &marks, error);
}

bool revisions_handle_revise(struct request *request, GError **error)
{
    struct store *store = request->queue->store;
    int64_t id = wire_integer(request->body, "id");
    g_auto(Job) job = {0};
    if (!store_get_job(store, id, &job))
        return error_set(error, "there is no job %" PRId64, id);
    int64_t unfinished = store_unfinished_of_submission(store, job.submission);
    if (unfinished)
        return error_set(error,
                         "job %" PRId64 " shares its script and options with job %" PRId64
                         ", which has not ended; wait for that one, or cancel it",
                         id, unfinished);
    g_auto(Spec) spec = {0};
    if (!spec_unpack(json_object_get(request->body, "spec"), &spec, error))
        return false;
    g_autoptr(GBytes) script = wire_unpack_blob(json_object_get(request->body, "script"));
    if (script && (!spec.interpreter[0] || g_bytes_get_size(script) > SPEC_LARGEST_PART))
        return error_set(error, "the request has a malformed script");
    if (!check_output_names(store, &job, &spec, error))
        return false;
    store_revise_submission(store, job.submission, &spec, script);
    request->log_line = g_strdup_printf("job %" PRId64 ": its script or options are replaced", id);
    return change_cores(request, &job, error);
}
