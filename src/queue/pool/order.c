#include "src/queue/pool/order.h"

#include <inttypes.h>

#include "src/queue/agent/agent.h"
#include "src/queue/launch.h"
#include "src/queue/protocol/environment.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/inputs.h"

static void add_stream(json_t *order, const char *key, const char *path, bool own)
{
    if (path)
        json_object_set_new(order, key, json_pack("{so sb}", "path", wire_pack_bytes(path), "own", own));
}

/* Where the attempt's files come from and go to. */
static void add_staging(json_t *order, const struct queue *queue, const struct job *job,
                        const struct spec *spec, const struct attempt *attempt)
{
    struct spec_marks marks = job_marks(job, attempt->number);
    json_t *fetch = json_array();
    for (char **pattern = spec->fetch; pattern && *pattern; pattern++) {
        g_autofree char *expanded = spec_expand(&(struct spec){.folder = ""}, *pattern, &marks);
        json_array_append_new(fetch, wire_pack_bytes(expanded));
    }
    g_autofree char *inputs = inputs_folder(queue->home, spec->inputs);
    g_autofree char *drafts =
        g_strdup_printf("%s/.yawatch-%" PRId64 "-%" PRId64, spec->folder, job->id, job->submitted_us);
    json_object_set_new(order, "fetch", fetch);
    json_object_set_new(order, "inputs", wire_pack_bytes(inputs));
    json_object_set_new(order, "drafts", wire_pack_bytes(drafts));
    json_object_set_new(order, "record", wire_pack_bytes(attempt->folder));
    add_stream(order, AGENT_OUTPUT, attempt->output, launch_may_empty(job, spec, spec->output));
    add_stream(order, AGENT_ERROR, attempt->error, launch_may_empty(job, spec, spec->error));
}

json_t *order_make(const struct queue *queue, const struct attempt *attempt, int node_cores, GError **error)
{
    g_auto(LaunchSource) source = {0};
    if (!launch_read_source(queue->store, attempt, &source, error))
        return NULL;
    json_t *earlier = source.earlier;
    int cores = source.job.cores ? source.job.cores : node_cores;
    /* A client that did not know that the job would go to the pool has sent its whole environment. */
    g_auto(GStrv) environment = launch_set_variables(
        source.spec.fetch ? environment_unpack(source.environment) : g_new0(char *, 1), &source, cores);
    for (size_t i = 0; i < json_array_size(earlier); i++)
        json_object_del(json_array_get(earlier, i), "ranks");
    json_t *order = spec_pack(&source.spec);
    json_object_del(order, "webhook");
    json_object_set_new(order, "attempt", json_integer(attempt->number));
    json_object_set_new(order, "cores", json_integer(cores));
    json_object_set_new(order, "bind", json_boolean(queue->config.bind));
    json_object_set_new(order, "environment", wire_pack_words(environment));
    json_object_set_new(order, "script", wire_pack_blob(source.script));
    json_object_set(order, "earlier", earlier);
    add_staging(order, queue, &source.job, &source.spec, attempt);
    log_write(queue->log, "job %" PRId64 " attempt %d: handed to %s", attempt->job, attempt->number,
              attempt->host);
    return order;
}
