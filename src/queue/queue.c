#include "src/queue/queue.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/metrics.h"
#include "src/queue/protocol/environment.h"
#include "src/queue/run.h"
#include "src/queue/schedule.h"
#include "src/queue/transfer/inputs.h"

#define DATABASE "queue.db"
/* For supervisors that are not our children, and for whatever failed. Nothing else is polled. */
#define POLL_US (250 * MILLISECOND_US)

static gboolean on_timer(void *context)
{
    struct queue *queue = context;
    queue->timer_source = 0;
    queue_wake(queue);
    return G_SOURCE_REMOVE;
}

static void set_timer(struct queue *queue)
{
    bool polling = queue->trouble != NULL;
    for (unsigned i = 0; i < queue->runs->len; i++)
        polling |= run_needs_polling(queue->runs->pdata[i]);
    int64_t delay_us = polling ? POLL_US : DURATION_OFF;
    if (queue->plan.wake_us)
        delay_us = CLAMP(queue->plan.wake_us - g_get_real_time(), 0, delay_us);
    g_clear_handle_id(&queue->timer_source, g_source_remove);
    if (delay_us < DURATION_OFF)
        queue->timer_source = g_timeout_add((unsigned)(delay_us / MILLISECOND_US) + 1, on_timer, queue);
}

static void reconcile_runs(struct queue *queue, unsigned first)
{
    for (unsigned i = first; i < queue->runs->len;) {
        if (!run_reconcile(queue, queue->runs->pdata[i])) {
            i++;
            continue;
        }
        g_ptr_array_remove_index(queue->runs, i);
        queue->changed = true;
    }
}

/* The one loop: start-up, recovery and ordinary work all come through here. */
static gboolean on_round(void *context)
{
    struct queue *queue = context;
    queue->round_source = 0;
    queue_leave_if_displaced(queue);
    reconcile_runs(queue, 0);
    bool backoff_over = queue->plan.wake_us && queue->plan.wake_us <= g_get_real_time();
    while (queue->changed || queue->trouble || backoff_over) {
        queue->changed = backoff_over = false;
        unsigned known = queue->runs->len;
        schedule_round(queue);
        reconcile_runs(queue, known);
        server_retry_parked(queue->server);
        metrics_touch(queue->metrics);
        if (queue->trouble)
            break;
    }
    for (struct queue_backend *backend = queue->backends; backend->row; backend++) {
        if (backend->row->inquire)
            inquiry_tend(queue, backend);
        if (backend->state)
            backend->row->service->tend(backend->state);
    }
    webhooks_tend(queue);
    end_hooks_tend(queue);
    set_timer(queue);
    return G_SOURCE_REMOVE;
}

void queue_wake(struct queue *queue)
{
    /* At the clients' own priority, or a stream of them would keep jobs from starting. */
    if (!queue->round_source)
        queue->round_source = g_idle_add_full(G_PRIORITY_DEFAULT, on_round, queue, NULL);
}

void queue_note_change(struct queue *queue)
{
    queue->changed = true;
    queue_wake(queue);
}

void queue_leave_if_displaced(const struct queue *queue)
{
    g_autofree char *path = home_file(queue->home, DATABASE);
    struct stat now;
    bool displaced = stat(path, &now) == 0
                         ? now.st_dev != queue->database.st_dev || now.st_ino != queue->database.st_ino
                         : errno == ENOENT || errno == ENOTDIR;
    if (!displaced)
        return;
    log_append(queue->log, "stopped, because the state folder or " DATABASE " was moved or replaced");
    _exit(0);
}

struct queue_backend *queue_find_backend(const struct queue *queue, const struct backend *row)
{
    struct queue_backend *backend = queue->backends;
    while (backend->row != row)
        backend++;
    return backend;
}

void queue_tidy_inputs(struct queue *queue)
{
    store_begin(queue->store);
    g_autoptr(GHashTable) in_use = store_get_input_copies(queue->store);
    if (store_commit(queue->store, NULL))
        inputs_tidy(queue->home, in_use);
    queue->inputs_tidied_us = g_get_monotonic_time();
}

void queue_collect_children(struct queue *queue)
{
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (struct queue_backend *backend = queue->backends; backend->row; backend++)
            if (child == backend->inquiry.child)
                backend->inquiry.child = 0;
        end_hooks_note_exit(&queue->end_hooks, child);
        webhooks_note_exit(&queue->webhooks, child, status);
        for (unsigned i = 0; i < queue->runs->len; i++)
            run_note_exit(queue->runs->pdata[i], child, status);
    }
    queue_wake(queue);
}

/* NULL for those that this process may run on. */
static const char *choose_cpus(const struct queue *queue)
{
    bool started_by_own_job = g_strcmp0(g_getenv(VARIABLE_QUEUE_DIR), queue->home->path) == 0;
    return !queue->config.cpus && started_by_own_job ? g_getenv(VARIABLE_QUEUE_CPUS) : queue->config.cpus;
}

static bool open_backends(struct queue *queue, GPtrArray *warnings, GError **error)
{
    size_t count = 0;
    while (backend_table[count])
        count++;
    queue->backends = g_new0(struct queue_backend, count + 1);
    for (size_t i = 0; i < count; i++) {
        struct queue_backend *backend = &queue->backends[i];
        backend->row = backend_table[i];
        if (backend->row->service && !(backend->state = backend->row->service->open(queue, warnings, error)))
            return false;
    }
    return true;
}

static bool open_parts(struct queue *queue, server_handler *answer, GPtrArray *warnings, GError **error)
{
    if (!queue_config_load(&queue->config, warnings, error))
        return false;
    g_autofree char *database = home_file(queue->home, DATABASE);
    queue->store = store_open(database, error);
    if (!queue->store)
        return false;
    if (fstatat(queue->home->fd, DATABASE, &queue->database, 0) != 0)
        return error_from_errno(error, "cannot open %s", database);
    queue->placement = placement_new(choose_cpus(queue), error);
    if (!queue->placement || !open_backends(queue, warnings, error) || !run_adopt_all(queue, error))
        return false;
    queue_tidy_inputs(queue);
    queue->metrics = metrics_new(queue);
    queue->server = server_new(queue->home, answer, queue, error);
    return queue->server != NULL;
}

struct queue *queue_open(const struct home *home, server_handler *answer, bool echo, GPtrArray *warnings,
                         GError **error)
{
    struct queue *queue = g_new0(struct queue, 1);
    g_autofree char *log_path = home_file(home, "yaqueued.log");
    queue->home = home;
    queue->log = log_open(log_path, echo);
    queue->runs = g_ptr_array_new_with_free_func(run_free);
    if (!open_parts(queue, answer, warnings, error)) {
        queue_close(queue);
        return NULL;
    }
    log_write(queue->log, "version " PACKAGE_VERSION " started on %d cores (CPUs %s); adopted %u running",
              placement_total(queue->placement), placement_all_cpus(queue->placement), queue->runs->len);
    /* A first round before any client, so that none sees a job as running that ended while we were away. */
    queue->changed = true;
    g_clear_handle_id(&queue->round_source, g_source_remove);
    on_round(queue);
    return queue;
}

void queue_close(struct queue *queue)
{
    if (queue->server)
        queue_leave_if_displaced(queue);
    server_free(queue->server);
    end_hooks_close(&queue->end_hooks);
    webhooks_close(&queue->webhooks);
    g_clear_pointer(&queue->metrics, metrics_free);
    g_ptr_array_unref(queue->runs);
    for (const struct queue_backend *backend = queue->backends; backend && backend->row; backend++)
        if (backend->state)
            backend->row->service->close(backend->state);
    g_free(queue->backends);
    g_clear_handle_id(&queue->round_source, g_source_remove);
    g_clear_handle_id(&queue->timer_source, g_source_remove);
    plan_clear(&queue->plan);
    placement_free(queue->placement);
    store_close(queue->store);
    log_close(queue->log);
    queue_config_clear(&queue->config);
    g_free(queue->trouble);
    g_free(queue);
}
