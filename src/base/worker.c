#include "src/base/worker.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "src/base/error.h"

struct task {
    worker_task_fn *run;
    void *data;
};

struct worker {
    GMutex mutex;
    GCond changed;
    GQueue tasks; /* the first is under way */
    pthread_t thread;
    bool started;
    bool awaited;
    bool closing;
};

struct worker *worker_new(void)
{
    struct worker *worker = g_new0(struct worker, 1);
    g_mutex_init(&worker->mutex);
    g_cond_init(&worker->changed);
    return worker;
}

static void *work(void *context)
{
    struct worker *worker = context;
    g_mutex_lock(&worker->mutex);
    while (worker->tasks.length > 0 || !worker->closing) {
        const struct task *task = g_queue_peek_head(&worker->tasks);
        if (!task) {
            g_cond_wait(&worker->changed, &worker->mutex);
            continue;
        }
        g_mutex_unlock(&worker->mutex);
        task->run(task->data);
        g_mutex_lock(&worker->mutex);
        g_free(g_queue_pop_head(&worker->tasks));
        if (worker->awaited && worker->tasks.length == 0) {
            worker->awaited = false;
            kill(getpid(), SIGCHLD);
        }
    }
    g_mutex_unlock(&worker->mutex);
    return NULL;
}

bool worker_start(struct worker *worker, GError **error)
{
    if (worker->started)
        return true;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int failure = pthread_create(&worker->thread, NULL, work, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    worker->started = failure == 0;
    errno = failure;
    return worker->started || error_from_errno(error, "cannot start a thread");
}

void worker_push(struct worker *worker, worker_task_fn *task, void *data)
{
    if (!worker_start(worker, NULL)) {
        task(data);
        return;
    }
    struct task *entry = g_new(struct task, 1);
    *entry = (struct task){task, data};
    g_mutex_lock(&worker->mutex);
    g_queue_push_tail(&worker->tasks, entry);
    g_cond_signal(&worker->changed);
    g_mutex_unlock(&worker->mutex);
}

unsigned worker_backlog(struct worker *worker)
{
    g_mutex_lock(&worker->mutex);
    unsigned backlog = worker->tasks.length;
    g_mutex_unlock(&worker->mutex);
    return backlog;
}

bool worker_is_idle(struct worker *worker)
{
    if (!worker)
        return true;
    g_mutex_lock(&worker->mutex);
    bool idle = worker->tasks.length == 0;
    worker->awaited = !idle;
    g_mutex_unlock(&worker->mutex);
    return idle;
}

void worker_free(struct worker *worker)
{
    if (!worker)
        return;
    g_mutex_lock(&worker->mutex);
    worker->closing = true;
    g_cond_signal(&worker->changed);
    g_mutex_unlock(&worker->mutex);
    if (worker->started)
        pthread_join(worker->thread, NULL);
    g_cond_clear(&worker->changed);
    g_mutex_clear(&worker->mutex);
    g_free(worker);
}
