#include "src/queue/launch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/error.h"
#include "src/queue/protocol/environment.h"
#include "src/record/blame.h"
#include "src/record/record.h"

static char **set_number(char **environment, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    return g_environ_setenv(environment, name, text, TRUE);
}

char **launch_set_variables(char **environment, const struct launch_source *source, int cores)
{
    const struct job *job = &source->job;
    environment = set_number(environment, VARIABLE_JOB_ID, job->id);
    if (cores)
        environment = set_number(environment, VARIABLE_NCPUS, cores);
    if (job->array_index >= 0) {
        environment = set_number(environment, VARIABLE_ARRAY_ID, job->submission);
        environment = set_number(environment, VARIABLE_ARRAY_INDEX, job->array_index);
    }
    const json_t *earlier = source->earlier;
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

static char **job_environment(const struct queue *queue, const struct launch_source *source,
                              const struct attempt *attempt)
{
    char **environment =
        launch_set_variables(environment_unpack(source->environment), source, source->job.cores);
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

bool launch_may_empty(const struct job *job, const struct spec *spec, const char *pattern)
{
    struct spec_marks own = job_marks(job, job->attempt);
    struct spec_marks sibling = own;
    sibling.job++;
    sibling.index++;
    return (job->attempt == 1 || !names_same_file(spec, pattern, own, job_marks(job, 1))) &&
           (job->array_index < 0 || !names_same_file(spec, pattern, own, sibling));
}

void launch_source_clear(struct launch_source *source)
{
    job_clear(&source->job);
    spec_clear(&source->spec);
    g_clear_pointer(&source->environment, g_bytes_unref);
    g_clear_pointer(&source->script, g_bytes_unref);
    g_clear_pointer(&source->earlier, json_decref);
}

bool launch_read_source(struct store *store, const struct attempt *attempt, struct launch_source *source,
                        GError **error)
{
    store_begin(store);
    if (store_get_job(store, attempt->job, &source->job) &&
        store_get_spec(store, source->job.submission, &source->spec))
        store_get_inputs(store, source->job.submission, &source->environment, &source->script);
    source->earlier = attempt->number > 1
                          ? store_get_results(store, attempt->job, source->job.earlier_attempts)
                          : json_array();
    return store_commit(store, error);
}

pid_t launch_attempt(struct queue *queue, const struct backend *backend, const struct attempt *attempt,
                     GError **error)
{
    g_auto(LaunchSource) source = {0};
    if (!launch_read_source(queue->store, attempt, &source, error))
        return -1;
    const struct job *job = &source.job;
    const struct spec *spec = &source.spec;
    bool bind = attempt->cpus && queue->config.bind && placement_is_real(queue->placement);
    g_autofree char *topology = bind ? placement_describe(queue->placement, attempt->cpus) : NULL;
    g_auto(GStrv) environment = job_environment(queue, &source, attempt);
    g_autofree char *avoided_hosts = blamed_hosts(source.earlier);
    struct launch launch = {
        .flags = spec->flags,
        .batch_options = spec->batch_options,
        .avoided_hosts = avoided_hosts,
        .command = spec->command,
        .interpreter = spec->interpreter,
        .script = source.script,
        .environment = environment,
        .folder = spec->folder,
        .umask = spec->umask,
        .limits = spec->limits,
        .empty_output = launch_may_empty(job, spec, spec->output),
        .empty_error = launch_may_empty(job, spec, spec->error),
        .bind = bind,
        .topology = topology,
    };
    pid_t child = backend->start(attempt, &launch, error);
    if (child > 0)
        log_write(queue->log, "job %" PRId64 " attempt %d: started as pid %d %s %s", job->id, attempt->number,
                  child, attempt->cpus ? "on CPUs" : "for", attempt->cpus ? attempt->cpus : backend->name);
    return child;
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
