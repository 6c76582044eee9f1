/* The running queue: what its parts share. */
#pragma once

#include <sys/stat.h>

#include "src/queue/end_hooks.h"
#include "src/queue/inquiry.h"
#include "src/queue/log.h"
#include "src/queue/placement/placement.h"
#include "src/queue/plan.h"
#include "src/queue/protocol/home.h"
#include "src/queue/queue_config.h"
#include "src/queue/server.h"
#include "src/queue/store/store.h"
#include "src/queue/webhooks.h"

/* Since the queue started. */
struct queue_counts {
    int64_t submitted;
    int64_t attempts[VERDICT_COUNT];
};

/* A row of the backend table, as this queue uses it. */
struct queue_backend {
    const struct backend *row;
    void *state; /* of its service; NULL without one */
    struct inquiry inquiry;
};

struct queue {
    const struct home *home;
    struct queue_config config;
    struct log *log;
    struct stat database; /* as it was opened */
    struct store *store;
    struct placement *placement;
    struct server *server;
    struct metrics *metrics;
    struct queue_backend *backends; /* ended by an empty one */

    GPtrArray *runs;  /* of struct run: the attempts that have no stored result yet */
    struct plan plan; /* the latest round's */
    char *trouble;    /* why no job can start, or NULL */
    bool changed;     /* since that round */
    struct webhooks webhooks;
    struct end_hooks end_hooks;
    struct queue_counts counts;
    int64_t replies_pruned_us;
    int64_t inputs_tidied_us; /* monotonic */
    unsigned round_source;
    unsigned timer_source;
};

/* Opens the store, adopts the running jobs and listens for clients. The caller holds the state folder's
 * lock, and runs GLib's main loop. ANSWER gets each request, with the queue. ECHO: the log goes to standard
 * error too. */
struct queue *queue_open(const struct home *home, server_handler *answer, bool echo, GPtrArray *warnings,
                         GError **error);

/* Running jobs go on. */
void queue_close(struct queue *queue);

/* Has the attempts reconciled soon, and jobs started if anything has changed. */
void queue_wake(struct queue *queue);

/* The same, after a change that may let jobs start or answers a parked request. */
void queue_note_change(struct queue *queue);

/* Ends the process, without touching any file by name, once the state folder's path leads to another database
 * or to none. Whatever is there now is another queue's, and a queue in the moved folder adopts the jobs. */
void queue_leave_if_displaced(const struct queue *queue);

/* ROW is one of the table's. */
struct queue_backend *queue_find_backend(const struct queue *queue, const struct backend *row);

/* Removes the input files of submissions that never arrived. Outside any transaction. */
void queue_tidy_inputs(struct queue *queue);

/* To be called on SIGCHLD. */
void queue_collect_children(struct queue *queue);
