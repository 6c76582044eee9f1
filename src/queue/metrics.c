#include "src/queue/metrics.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/error.h"

#define DELAY_MS 1000

struct metrics {
    struct queue *queue;
    char *path;
    int64_t started_us;
    unsigned source;
    bool failing;
};

void metrics_describe(GString *text, const char *name, const char *help)
{
    g_string_append_printf(text, "# HELP yawatch_%s %s\n# TYPE yawatch_%s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

void metrics_add_labelled(GString *text, const char *name, const char *key, const char *label, int64_t value)
{
    g_string_append_printf(text, "yawatch_%s{%s=\"%s\"} %" PRId64 "\n", name, key, label, value);
}

static void add_plain(GString *text, const char *name, int64_t value, const char *help)
{
    metrics_describe(text, name, help);
    g_string_append_printf(text, "yawatch_%s %" PRId64 "\n", name, value);
}

static GString *render(const struct metrics *metrics, bool up)
{
    const struct queue *queue = metrics->queue;
    store_begin(queue->store);
    int64_t unfinished = store_count_unfinished(queue->store);
    bool readable = store_commit(queue->store, NULL);
    int available = placement_available(queue->placement);
    GString *text = g_string_new(NULL);
    add_plain(text, "queue_up", up, "0 after a clean stop.");
    add_plain(text, "queue_trouble", queue->trouble || !readable, "1 while no job can be started.");
    add_plain(text, "queue_start_time_seconds", metrics->started_us / SECOND_US, "When the queue started.");
    metrics_describe(text, "jobs", "Unfinished jobs.");
    metrics_add_labelled(text, "jobs", "state", "TO_DO", MAX(unfinished - queue->runs->len, 0));
    metrics_add_labelled(text, "jobs", "state", "RUNNING", queue->runs->len);
    metrics_describe(text, "cores", "The queue's cores.");
    metrics_add_labelled(text, "cores", "state", "busy", placement_total(queue->placement) - available);
    metrics_add_labelled(text, "cores", "state", "free", available);
    for (const struct queue_backend *backend = queue->backends; backend->row; backend++)
        if (backend->state)
            backend->row->service->add_metrics(backend->state, text);
    add_plain(text, "jobs_submitted_total", queue->counts.submitted, "Jobs taken since the queue started.");
    metrics_describe(text, "attempts_total", "Attempts ended since the queue started.");
    for (enum verdict verdict = VERDICT_NONE + 1; verdict < VERDICT_COUNT; verdict++)
        metrics_add_labelled(text, "attempts_total", "verdict", verdict_name(verdict),
                             queue->counts.attempts[verdict]);
    return text;
}

/* Readable by all, since the exporter is another user; the folder that it lies in decides who gets to it. */
static bool replace_file(const char *path, const char *text, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    bool replaced =
        (fd >= 0 && fchmod(fd, 0644) == 0 && dprintf(fd, "%s", text) >= 0 && rename(draft, path) == 0) ||
        error_from_errno(error, "cannot write %s", path);
    if (fd >= 0 && !replaced)
        unlink(draft);
    if (fd >= 0)
        close(fd);
    return replaced;
}

static void publish(struct metrics *metrics, bool up)
{
    g_autoptr(GString) text = render(metrics, up);
    g_autoptr(GError) error = NULL;
    if (!replace_file(metrics->path, text->str, &error) && !metrics->failing)
        log_write(metrics->queue->log, "%s", error->message);
    metrics->failing = error != NULL;
}

static gboolean on_due(void *context)
{
    struct metrics *metrics = context;
    metrics->source = 0;
    queue_leave_if_displaced(metrics->queue);
    publish(metrics, true);
    return G_SOURCE_REMOVE;
}

struct metrics *metrics_new(struct queue *queue)
{
    struct metrics *metrics = g_new0(struct metrics, 1);
    metrics->queue = queue;
    metrics->path =
        queue->config.metrics ? g_strdup(queue->config.metrics) : home_file(queue->home, "metrics.prom");
    metrics->started_us = g_get_real_time();
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    if (!metrics)
        return;
    g_clear_handle_id(&metrics->source, g_source_remove);
    publish(metrics, false);
    g_free(metrics->path);
    g_free(metrics);
}

void metrics_touch(struct metrics *metrics)
{
    if (metrics && !metrics->source)
        metrics->source = g_timeout_add(DELAY_MS, on_due, metrics);
}
