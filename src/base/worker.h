/* A thread that does tasks in order, for whatever may block for ever, such as I/O on a hung file system. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct worker;

typedef void worker_task_fn(void *data);

/* Its thread starts with the first task, and takes no signals. */
struct worker *worker_new(void);

/* Starts the thread now, so that a lack of threads shows before it matters. */
bool worker_start(struct worker *worker, GError **error);

/* If no thread can be had, the task is done here and now. */
void worker_push(struct worker *worker, worker_task_fn *task, void *data);

/* How many tasks are waiting or under way. */
unsigned worker_backlog(struct worker *worker);

/* If it is not idle, the process gets a SIGCHLD once it is. NULL is idle. */
bool worker_is_idle(struct worker *worker);

/* Waits for its tasks. */
void worker_free(struct worker *worker);
