/* A committed attempt, from its start until its result is stored. All that it knows can be read again from
 * the store and the attempt's record, so a queue that starts anew goes on where the last one was. */
#pragma once

#include "src/queue/queue.h"

enum run_task {
    TASK_NONE,
    TASK_SUPERVISE,
    TASK_SWEEP,
    TASK_REPORT,
};

struct run {
    struct attempt attempt;
    struct plan_entry entry;
    const struct backend *backend; /* NULL if this version lacks it */
    void *backend_state;           /* of its service; NULL without one */
    struct placement *placement;   /* that its cores go back to */
    bool cancelling;
    bool cancel_sent;
    bool was_started; /* as far as this queue has seen, whatever its record says now */

    enum run_task task; /* of the latest child */
    pid_t child;        /* 0 once collected */
    bool task_succeeded;
    int64_t task_began_us;

    json_t *result;
    char *trouble; /* why it is not getting on, or NULL */
};

/* Appends a run to the queue's, and takes its cores and ATTEMPT's strings. */
void run_add(struct queue *queue, const struct job *job, const struct attempt *attempt);
void run_free(void *pointer);

/* Adds a run for each job that the store has as RUNNING, and removes the records of all others. */
bool run_adopt_all(struct queue *queue, GError **error);

/* NULL unless the job is running. */
struct run *run_find(const struct queue *queue, int64_t job);

/* The live status; before the first one, the start event; before that, NULL. */
json_t *run_status(const struct run *run);

/* Takes the next step. Returns true once the result is stored. */
bool run_reconcile(struct queue *queue, struct run *run);

/* Does nothing unless CHILD is this run's. */
void run_note_exit(struct run *run, pid_t child, int wait_status);

/* Whether no child's exit will tell when to reconcile. */
bool run_needs_polling(const struct run *run);
