#include "watchdog/evidence/rank_status.h"

#include "watchdog/evidence/calls.h"
#include "watchdog/evidence/ranks.h"
#include "watchdog/evidence/thresholds.h"
#include "watchdog/recorder/calls.h"

static enum rank_status status_in_mpi(const char *call)
{
    switch (calls_kind(call)) {
    case CALL_BLOCKING:
    case CALL_GPU:
        return RANK_HELD;
    case CALL_POLL:
        return RANK_POLLING;
    case CALL_INIT:
        return RANK_INIT;
    case CALL_FINALIZE:
        return RANK_FINALIZE;
    default:
        return RANK_OTHER_CALL;
    }
}

static const char *call_of(const struct thread_sample *thread, const struct thread_view *view)
{
    return view ? view->stack.call : recorded_rows[thread->recorded_call % RECORDED_COUNT].name;
}

static enum rank_status status_of_thread(const struct thread_sample *thread, const struct thread_usage *used,
                                         const struct thread_view *view)
{
    if (thread->state == 'T' || thread->state == 't')
        return RANK_STOPPED;
    if (!view && thread->recorded_call)
        return status_in_mpi(call_of(thread, view));
    if (!view)
        return used->running ? RANK_UNKNOWN : used->cpu > DOZING_SHARE ? RANK_DOZING : RANK_ASLEEP;
    if (view->stack.place == PLACE_MPI)
        return status_in_mpi(view->stack.call);
    if (used->running && (view->stack.place == PLACE_OWN_CODE || view->stack.place == PLACE_CLOCK))
        return RANK_WORKING;
    if (view->polls_between_naps && !view->oversleeps)
        return RANK_POLLING;
    bool dozes = view->stack.place != PLACE_SERVICE && !view->oversleeps && (view->woke || thread->timer_us);
    return dozes ? RANK_DOZING : RANK_ASLEEP;
}

/* Which of its threads' statuses a rank takes: the one that says least for a deadlock. */
static int precedence(enum rank_status status)
{
    static const int order[RANK_STATUS_COUNT] = {
        [RANK_ASLEEP] = 1, [RANK_DOZING] = 2,  [RANK_UNKNOWN] = 3,    [RANK_HELD] = 4,    [RANK_FINALIZE] = 5,
        [RANK_INIT] = 6,   [RANK_POLLING] = 7, [RANK_OTHER_CALL] = 8, [RANK_WORKING] = 9, [RANK_STOPPED] = 10,
    };
    return order[status];
}

bool rank_status_waits_for_worker(const struct round *round, const struct stacks *stacks,
                                  const struct process_sample *process)
{
    const struct thread_sample *first = sample_thread(round->sample, process, 0);
    const struct thread_view *view = stacks_view(stacks, first->tid);
    if (view && (view->stack.place == PLACE_MPI || view->stack.place == PLACE_OPENMP))
        return view->stack.place == PLACE_OPENMP;
    return first->wait == WAIT_THREAD || first->state == 'Z';
}

/* Processes that a launcher has not started may be ranks of the program's own making, and those that are in
 * sight need not be all. A wait for a GPU has so long a window that it may count without a launch. */
static bool speaks_for_rank(const struct process_sample *process, const struct rank_view *rank,
                            const char *call)
{
    return !calls_is_outside_mpi(call) ||
           (process->pid == rank->pid && (process->launch || calls_kind(call) == CALL_GPU));
}

static void assess_process(const struct round *round, const struct stacks *stacks,
                           const struct process_sample *process, struct rank_view *rank)
{
    if (process->pid != rank->pid && rank->uses_collectives &&
        !main_threads_include(round->main_threads, process))
        return;
    bool workers_count = rank_status_waits_for_worker(round, stacks, process);
    for (unsigned i = 0; i < process->thread_count; i++) {
        const struct thread_sample *thread = sample_thread(round->sample, process, i);
        const struct thread_view *view = stacks_view(stacks, thread->tid);
        enum rank_status status = status_of_thread(thread, usage_of_thread(round->usage, thread->tid), view);
        if (summary_in_mpi(status) && !speaks_for_rank(process, rank, call_of(thread, view)))
            continue;
        /* A heartbeat that wakes beside a blocked main thread says nothing about the rank. */
        bool counts = i == 0 || status == RANK_STOPPED || (workers_count && status != RANK_DOZING);
        if (!counts || precedence(status) <= precedence(rank->status))
            continue;
        rank->status = status;
        if (summary_in_mpi(status) || process->pid == rank->pid) {
            rank->pid = process->pid;
            rank->tid = thread->tid;
        }
        g_strlcpy(rank->call, summary_in_mpi(status) ? call_of(thread, view) : "", sizeof rank->call);
    }
}

void rank_status_assess(const struct round *round, const struct stacks *stacks)
{
    struct summary *summary = round->summary;
    for (unsigned i = 0; i < summary->ranks->len; i++)
        if (summary_rank(summary, i)->status != RANK_GONE)
            summary_rank(summary, i)->status = RANK_ASLEEP;
    summary->only_script = !main_threads_has_launch(round->main_threads);
    for (unsigned i = 0; i < round->sample->processes->len; i++) {
        const struct process_sample *process = sample_process(round->sample, i);
        struct rank_view *rank = ranks_find(summary, process);
        summary->only_script &= !process->uses_collectives && process->role != ROLE_LAUNCHER;
        /* While the job works, its children are not worth a sample of its stack. */
        if (rank &&
            (process->pid == rank->pid || !rank->uses_collectives || !(summary->reasons & REASONS_MOVING)))
            assess_process(round, stacks, process, rank);
    }
    for (enum rank_status status = 0; status < RANK_STATUS_COUNT; status++)
        summary->statuses[status] = 0;
    for (unsigned i = 0; i < summary->ranks->len; i++) {
        summary->statuses[summary_rank(summary, i)->status] += !summary_rank(summary, i)->launch_ended;
        summary->waits_outside_mpi |= calls_is_outside_mpi(summary_rank(summary, i)->call);
    }
    summary->finalized = summary->statuses[RANK_FINALIZE] > 0 &&
                         summary->statuses[RANK_FINALIZE] == summary_live_ranks(summary);
}
