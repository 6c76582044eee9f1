#include "src/queue/run.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/launch.h"
#include "src/queue/lifecycle.h"
#include "src/queue/protocol/records.h"

#define REPEAT_TASK_US SECOND_US

static void hasten_inquiry(const struct queue *queue, const struct run *run)
{
    if (run->backend)
        inquiry_hasten(&queue_find_backend(queue, run->backend)->inquiry);
}

void run_add(struct queue *queue, const struct job *job, const struct attempt *attempt)
{
    struct run *run = g_new(struct run, 1);
    *run = (struct run){*attempt, plan_entry_of(job), backend_find(attempt->backend),
                        .placement = queue->placement, .cancelling = job->cancelling};
    run->attempt.folder = records_folder(queue->home, attempt);
    if (attempt->cpus)
        placement_take(queue->placement, attempt->cpus);
    run->backend_state = run->backend ? queue_find_backend(queue, run->backend)->state : NULL;
    if (run->backend_state)
        run->backend->service->attach(run->backend_state, &run->attempt, job);
    hasten_inquiry(queue, run);
    g_ptr_array_add(queue->runs, run);
}

void run_free(void *pointer)
{
    struct run *run = pointer;
    if (run->attempt.cpus)
        placement_release(run->placement, run->attempt.cpus);
    if (run->backend_state)
        run->backend->service->detach(&run->attempt);
    backend_clear_attempt(&run->attempt);
    json_decref(run->result);
    g_free(run->trouble);
    g_free(run);
}

static bool adopt(const struct job *job, void *context)
{
    struct queue *queue = context;
    struct attempt attempt;
    if (job->state == JOB_RUNNING && store_get_attempt(queue->store, job->id, job->attempt, &attempt))
        run_add(queue, job, &attempt);
    return true;
}

bool run_adopt_all(struct queue *queue, GError **error)
{
    struct store_filter unfinished = {{1, RANGES_LARGEST_ID}, .unfinished = true};
    store_begin(queue->store);
    store_each_job(queue->store, &unfinished, adopt, queue);
    if (!store_commit(queue->store, error))
        return false;
    g_autoptr(GHashTable) in_use = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < queue->runs->len; i++)
        g_hash_table_add(in_use, ((struct run *)queue->runs->pdata[i])->attempt.folder);
    records_tidy(queue->home, in_use);
    return true;
}

struct run *run_find(const struct queue *queue, int64_t job)
{
    for (unsigned i = 0; i < queue->runs->len; i++)
        if (((struct run *)queue->runs->pdata[i])->attempt.job == job)
            return queue->runs->pdata[i];
    return NULL;
}

json_t *run_status(const struct run *run)
{
    return run && run->backend ? run->backend->status(&run->attempt) : NULL;
}

void run_note_exit(struct run *run, pid_t child, int wait_status)
{
    if (child != run->child)
        return;
    run->child = 0;
    run->task_succeeded = wait_status == 0;
    if (run->task != TASK_SUPERVISE)
        return;
    run->attempt.signalled = WIFSIGNALED(wait_status);
    run->was_started |= WIFEXITED(wait_status) && WEXITSTATUS(wait_status) != EXIT_OWN_ERROR;
}

bool run_needs_polling(const struct run *run)
{
    return (!run->backend_state || run->result) && (!run->child || run->trouble);
}

/* Counts TASK as begun, unless it was tried a moment ago. */
static bool may_begin(struct run *run, enum run_task task)
{
    int64_t now_us = g_get_monotonic_time();
    if (run->task == task && now_us < run->task_began_us + REPEAT_TASK_US)
        return false;
    run->task = task;
    run->task_began_us = now_us;
    run->task_succeeded = false;
    return true;
}

/* A batch system serves jobs in the order of their arrival, so they are handed over one at a time. A
 * submission that hangs holds up the next only briefly. */
static bool waits_its_turn(const struct queue *queue, const struct run *run)
{
    enum {
        PATIENCE_S = 5
    };
    for (unsigned i = 0; run->backend->batch_system && i < queue->runs->len; i++) {
        const struct run *other = queue->runs->pdata[i];
        if (other->backend == run->backend && other->child && other->task == TASK_SUPERVISE &&
            g_get_monotonic_time() - other->task_began_us < PATIENCE_S * G_USEC_PER_SEC)
            return true;
    }
    return false;
}

static void supervise(struct queue *queue, struct run *run, GError **error)
{
    if (run->cancel_sent) {
        run->result = backend_result(&run->attempt, VERDICT_CANCELLED, "cancelled before it started");
    } else if (waits_its_turn(queue, run)) {
        return;
    } else if (may_begin(run, TASK_SUPERVISE)) {
        pid_t child = launch_attempt(queue, run->backend, &run->attempt, error);
        run->child = MAX(child, 0);
    } else {
        error_set(error, "%s", run->trouble ? run->trouble : "its supervisor could not be started");
    }
}

/* No rerun while anything of the lost attempt is left. Cancelling the job gives up on what will not die. */
static void sweep(struct run *run, GError **error)
{
    bool tried = run->task == TASK_SWEEP;
    if (tried && (run->task_succeeded || run->cancelling)) {
        run->result = run->backend->explain_loss(&run->attempt, error);
        return;
    }
    if (may_begin(run, TASK_SWEEP)) {
        pid_t child = run->backend->sweep(&run->attempt, tried ? NULL : error);
        run->child = MAX(child, 0);
    }
    if (tried)
        error_set(error, "its supervisor died, and what it left has not ended yet");
}

static void advance(struct queue *queue, struct run *run, GError **error)
{
    if (!run->backend) {
        error_set(error, "this version has no backend '%s'", run->attempt.backend);
        return;
    }
    if (run->cancelling && !run->cancel_sent) {
        run->cancel_sent = run->backend->cancel(&run->attempt, run->child ? error : NULL);
        hasten_inquiry(queue, run);
    }
    if (run->child)
        return;
    enum record_state state = run->backend->check(&run->attempt, &run->result, error);
    /* What was just read by its path may have been another folder's. */
    if (state != RECORD_ALIVE && state != RECORD_ENDED)
        queue_leave_if_displaced(queue);
    run->was_started |= state == RECORD_ALIVE;
    switch (state) {
    case RECORD_UNSTARTED:
        if (run->was_started)
            run->result = backend_unknown_end(&run->attempt, "its record was removed");
        else
            supervise(queue, run, error);
        break;
    case RECORD_LOST:
        sweep(run, error);
        break;
    case RECORD_UNKNOWN:
        if (run->cancel_sent) {
            run->result = backend_result(&run->attempt, VERDICT_CANCELLED, (*error)->message);
            g_clear_error(error);
        }
        break;
    case RECORD_ENDED:
        if (!json_is_object(run->result)) {
            json_decref(run->result);
            run->result = backend_result(&run->attempt, VERDICT_LOST, "its record is unreadable");
        }
        break;
    case RECORD_ALIVE:
        break;
    }
}

static bool conclude(struct queue *queue, struct run *run, GError **error)
{
    g_auto(Job) job = {0};
    queue_leave_if_displaced(queue);
    store_begin(queue->store);
    if (run->backend_state)
        run->backend->service->conclude(run->backend_state, &run->attempt, run->result);
    if (store_get_job(queue->store, run->attempt.job, &job))
        lifecycle_conclude(queue->store, &job, &run->attempt, run->result, g_get_real_time());
    if (!store_commit(queue->store, error))
        return false;
    if (run->backend_state)
        run->backend->service->release(run->backend_state, &run->attempt);
    enum verdict verdict = verdict_from_name(json_get_text(run->result, "verdict"));
    queue->counts.attempts[verdict]++;
    log_write(queue->log, "job %" PRId64 " attempt %d: %s%s%s", job.id, run->attempt.number,
              verdict_name(verdict), job.state == JOB_TO_DO || job.note ? ": " : "",
              job.state == JOB_TO_DO && !job.held ? "requeued"
              : job.note                          ? job.note
                                                  : "");
    records_remove(run->attempt.folder);
    return true;
}

/* The report comes first, so that whoever sees the job DONE finds it. */
static bool finish(struct queue *queue, struct run *run, GError **error)
{
    if (run->task != TASK_REPORT) {
        if (!json_object_get(run->result, "cpus"))
            json_object_set_new(run->result, "cpus", json_text(run->attempt.cpus));
        json_object_set_new(run->result, "output", json_text(run->attempt.output));
        json_object_set_new(run->result, "error", json_text(run->attempt.error));
        pid_t child = launch_report(queue, &run->attempt, run->result, error);
        if (child < 0)
            return false;
        run->task = TASK_REPORT;
        run->child = child;
    }
    return !run->child && conclude(queue, run, error);
}

bool run_reconcile(struct queue *queue, struct run *run)
{
    g_autoptr(GError) error = NULL;
    if (!run->result)
        advance(queue, run, &error);
    if (run->result && finish(queue, run, &error))
        return true;
    if (!error && run->child && run->task == TASK_SWEEP)
        return false;
    if (error && g_strcmp0(run->trouble, error->message) != 0)
        log_write(queue->log, "job %" PRId64 ": %s", run->attempt.job, error->message);
    g_free(run->trouble);
    run->trouble = error ? g_strdup(error->message) : NULL;
    return false;
}
