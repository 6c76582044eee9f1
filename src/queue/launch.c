#include "src/queue/launch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/error.h"
#include "src/queue/agent/agent.h"
#include "src/queue/protocol/environment.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/inputs.h"
#include "src/record/blame.h"
#include "src/record/record.h"

static char **set_number(char **environment, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    return g_environ_setenv(environment, name, text, TRUE);
}

static char **set_job_variables(char **environment, const struct job *job, int cores)
{
    environment = set_number(environment, VARIABLE_JOB_ID, job->id);
    if (cores)
        environment = set_number(environment, VARIABLE_NCPUS, cores);
    if (job->array_index >= 0) {
        environment = set_number(environment, VARIABLE_ARRAY_ID, job->submission);
        environment = set_number(environment, VARIABLE_ARRAY_INDEX, job->array_index);
    }
    return environment;
}

/* EARLIER has the results of the job's attempts so far, and may be NULL. */
static char **note_deadlock(char **environment, const json_t *earlier)
{
    for (size_t i = 0; i < json_array_size(earlier); i++)
        if (verdict_from_name(json_get_text(json_array_get(earlier, i), "verdict")) == VERDICT_DEADLOCK)
            return g_environ_setenv(environment, VERDICT_AFTER_DEADLOCK_VARIABLE, "1", TRUE);
    return environment;
}

static char *blamed_hosts(const json_t *earlier)
{
    GString *hosts = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(earlier); i++) {
        const char *host = blame_host(json_array_get(earlier, i));
        if (host)
            g_string_append_printf(hosts, "%s%.*s", hosts->len ? "," : "", (int)strcspn(host, "."), host);
    }
    return g_string_free(hosts, hosts->len == 0);
}

static char **job_environment(const struct queue *queue, const struct job *job, const struct attempt *attempt,
                              GBytes *stored)
{
    char **environment = set_job_variables(environment_unpack(stored), job, job->cores);
    if (attempt->cpus)
        environment = g_environ_setenv(environment, VARIABLE_CPUS, attempt->cpus, TRUE);
    environment =
        g_environ_setenv(environment, VARIABLE_QUEUE_CPUS, placement_all_cpus(queue->placement), TRUE);
    environment = g_environ_setenv(environment, VARIABLE_QUEUE_DIR, queue->home->path, TRUE);
    /* A relative one would name another queue once the job changes its folder. */
    if (g_environ_getenv(environment, HOME_VARIABLE))
        environment = g_environ_setenv(environment, HOME_VARIABLE, queue->home->path, TRUE);
    return environment;
}

static bool names_same_file(const struct spec *spec, const char *pattern, struct spec_marks one,
                            struct spec_marks other)
{
    g_autofree char *path = spec_expand(spec, pattern, &one);
    g_autofree char *other_path = spec_expand(spec, pattern, &other);
    return g_strcmp0(path, other_path) == 0;
}

/* Never a file that an earlier attempt, or another job of the array, writes to. */
static bool may_empty(const struct job *job, const struct spec *spec, const char *pattern)
{
    struct spec_marks own = job_marks(job, job->attempt);
    struct spec_marks sibling = own;
    sibling.job++;
    sibling.index++;
    return (job->attempt == 1 || !names_same_file(spec, pattern, own, job_marks(job, 1))) &&
           (job->array_index < 0 || !names_same_file(spec, pattern, own, sibling));
}

static void read_submission(struct store *store, const struct attempt *attempt, struct job *job,
                            struct spec *spec, GBytes **environment, GBytes **script)
{
    if (store_get_job(store, attempt->job, job) && store_get_spec(store, job->submission, spec))
        store_get_inputs(store, job->submission, environment, script);
}

pid_t launch_attempt(struct queue *queue, const struct backend *backend, const struct attempt *attempt,
                     GError **error)
{
    g_auto(Job) job = {0};
    g_auto(Spec) spec = {0};
    g_autoptr(GBytes) stored = NULL;
    g_autoptr(GBytes) script = NULL;
    store_begin(queue->store);
    read_submission(queue->store, attempt, &job, &spec, &stored, &script);
    g_autoptr(json_t) earlier =
        attempt->number > 1 ? store_get_results(queue->store, job.id, job.earlier_attempts) : NULL;
    if (!store_commit(queue->store, error))
        return -1;
    bool bind = attempt->cpus && queue->config.bind && placement_is_real(queue->placement);
    g_autofree char *topology = bind ? placement_describe(queue->placement, attempt->cpus) : NULL;
    g_auto(GStrv) environment = note_deadlock(job_environment(queue, &job, attempt, stored), earlier);
    g_autofree char *avoided_hosts = blamed_hosts(earlier);
    struct launch launch = {
        .flags = spec.flags,
        .batch_options = spec.batch_options,
        .avoided_hosts = avoided_hosts,
        .command = spec.command,
        .interpreter = spec.interpreter,
        .script = script,
        .environment = environment,
        .folder = spec.folder,
        .umask = spec.umask,
        .limits = spec.limits,
        .empty_output = may_empty(&job, &spec, spec.output),
        .empty_error = may_empty(&job, &spec, spec.error),
        .bind = bind,
        .topology = topology,
    };
    pid_t child = backend->start(attempt, &launch, error);
    if (child > 0)
        log_write(queue->log, "job %" PRId64 " attempt %d: started as pid %d %s %s", job.id, attempt->number,
                  child, attempt->cpus ? "on CPUs" : "for", attempt->cpus ? attempt->cpus : backend->name);
    return child;
}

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
    add_stream(order, AGENT_OUTPUT, attempt->output, may_empty(job, spec, spec->output));
    add_stream(order, AGENT_ERROR, attempt->error, may_empty(job, spec, spec->error));
}

json_t *launch_order(struct queue *queue, const struct attempt *attempt, int node_cores, GError **error)
{
    g_auto(Job) job = {0};
    g_auto(Spec) spec = {0};
    g_autoptr(GBytes) stored = NULL;
    g_autoptr(GBytes) script = NULL;
    store_begin(queue->store);
    read_submission(queue->store, attempt, &job, &spec, &stored, &script);
    g_autoptr(json_t) earlier = store_get_results(queue->store, job.id, job.earlier_attempts);
    if (!store_commit(queue->store, error))
        return NULL;
    int cores = job.cores ? job.cores : node_cores;
    /* A client that did not know that the job would go to the pool has sent its whole environment. */
    g_auto(GStrv) environment =
        set_job_variables(spec.fetch ? environment_unpack(stored) : g_new0(char *, 1), &job, cores);
    environment = note_deadlock(environment, earlier);
    for (size_t i = 0; i < json_array_size(earlier); i++)
        json_object_del(json_array_get(earlier, i), "ranks");
    json_t *order = spec_pack(&spec);
    json_object_del(order, "webhook");
    json_object_set_new(order, "attempt", json_integer(attempt->number));
    json_object_set_new(order, "cores", json_integer(cores));
    json_object_set_new(order, "bind", json_boolean(queue->config.bind));
    json_object_set_new(order, "environment", wire_pack_words(environment));
    json_object_set_new(order, "script", wire_pack_blob(script));
    json_object_set(order, "earlier", earlier);
    add_staging(order, queue, &job, &spec, attempt);
    log_write(queue->log, "job %" PRId64 " attempt %d: handed to %s", job.id, attempt->number, attempt->host);
    return order;
}

G_GNUC_NORETURN static void write_report(const char *path, json_t *results, const struct attempt *attempt)
{
    GError *error = NULL;
    json_t *report = json_pack("{si sO}", "format", REPORT_FORMAT, "attempts", results);
    if (json_replace_file(path, report, JSON_INDENT(1), true, &error))
        _exit(0);
    int fd = open(attempt->error ? attempt->error : attempt->output, O_WRONLY | O_APPEND | O_NONBLOCK);
    dprintf(fd, "yaqueued: %s\n", error->message);
    _exit(1);
}

pid_t launch_report(struct queue *queue, const struct attempt *attempt, json_t *result, GError **error)
{
    g_auto(Job) job = {0};
    g_auto(Spec) spec = {0};
    store_begin(queue->store);
    if (store_get_job(queue->store, attempt->job, &job))
        store_get_spec(queue->store, job.submission, &spec);
    g_autoptr(json_t) results = spec.report ? store_get_results(queue->store, job.id, 0) : NULL;
    if (!store_commit(queue->store, error))
        return -1;
    if (!results)
        return 0;
    json_array_append(results, result);
    struct spec_marks marks = job_marks(&job, attempt->number);
    g_autofree char *path = spec_expand(&spec, spec.report, &marks);
    pid_t child = child_fork(NULL, error);
    if (child == 0) {
        umask((mode_t)spec.umask);
        write_report(path, results, attempt);
    }
    return child;
}
