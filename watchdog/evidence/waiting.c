#include "watchdog/evidence/waiting.h"

#include "watchdog/evidence/calls.h"
#include "watchdog/evidence/rank_status.h"
#include "watchdog/evidence/ranks.h"
#include "watchdog/evidence/thresholds.h"

/* A thread with all that is known of it. */
struct sleeper {
    const struct process_sample *process;
    const struct thread_sample *thread;
    const struct thread_usage *used;
    const struct thread_view *view; /* or NULL */
    bool is_first;
};

static bool is_at(const struct sleeper *sleeper, enum place place)
{
    return sleeper->view && sleeper->view->stack.place == place;
}

/* MPI's own threads listen on sockets and timers all the time. */
static bool is_service(const struct sleeper *sleeper)
{
    return sleeper->view ? is_at(sleeper, PLACE_SERVICE)
                         : sleeper->process->uses_collectives && !sleeper->is_first;
}

static bool is_in_other_call(const struct sleeper *sleeper)
{
    return is_at(sleeper, PLACE_MPI) && calls_is_outside_mpi(sleeper->view->stack.call);
}

static bool waits_for_gpu(const struct sleeper *sleeper)
{
    return is_in_other_call(sleeper) && calls_kind(sleeper->view->stack.call) == CALL_GPU;
}

/* A group of c10d's may have members that no launcher of ours has started. Where the job has other nodes, a
 * peer there cannot be told from one outside. */
static bool group_leads_outside(const struct round *round, const struct sleeper *first,
                                const struct sleeper *sleeper)
{
    bool all_here = first->process->local_size > 0 || !(round->sample->is_part || round->sample->spans_nodes);
    return is_in_other_call(first) && (sleeper->is_first || is_service(sleeper)) &&
           sleeper->thread->wait == WAIT_PEER && all_here;
}

static reason_set excuse_of(const struct sleeper *sleeper, const struct rank_view *rank)
{
    enum wait wait = sleeper->thread->wait;
    if (wait == WAIT_STORAGE || sleeper->used->stays_uninterruptible)
        return REASONS(STORAGE);
    if (sleeper->process->role == ROLE_LAUNCHER || sleeper->process->role == ROLE_FILTER)
        return 0;
    if (sleeper->view && calls_kind(sleeper->view->stack.call) == CALL_JOIN)
        return REASONS(PEER);
    if (is_service(sleeper) || (rank && summary_in_mpi(rank->status)))
        return 0;
    return wait == WAIT_PEER || wait == WAIT_ANY_PEER ? REASONS(PEER)
           : wait == WAIT_INPUT                       ? REASONS(INPUT)
                                                      : 0;
}

static bool naps(const struct sleeper *sleeper, int64_t nap_us)
{
    bool in_call = (is_at(sleeper, PLACE_MPI) && !sleeper->view->polls) || sleeper->thread->recorded_call;
    if (in_call || is_service(sleeper) || is_at(sleeper, PLACE_OPENMP) || sleeper->thread->state == 'T')
        return false;
    if (sleeper->thread->wait == WAIT_FILE_CHANGE)
        return true;
    if (sleeper->thread->timer_us)
        return sleeper->thread->timer_us <= nap_us;
    return !sleeper->used->running && (sleeper->view ? sleeper->view->woke : sleeper->used->ran);
}

/* A heartbeat wakes again and again to no effect, but one long sleep may end in a message. */
static bool may_release_rank(const struct sleeper *sleeper)
{
    if (is_at(sleeper, PLACE_MPI))
        return !sleeper->is_first && calls_kind(sleeper->view->stack.call) != CALL_BLOCKING;
    return sleeper->thread->timer_us && sleeper->view && !is_service(sleeper) && sleeper->view->oversleeps &&
           sleeper->process->uses_collectives;
}

/* A wait for a GPU may spin or block. But a helper that sleeps, or waits for a child, merely has it open. */
static bool may_wait_for_gpu(const struct round *round, const struct sleeper *first,
                             const struct rank_view *rank)
{
    enum wait wait = first->thread->wait;
    bool is_idle = !first->used->ran && (wait == WAIT_TIMER || wait == WAIT_CHILD);
    if (rank && (summary_in_mpi(rank->status) || rank->status == RANK_STOPPED))
        return false;
    return !is_idle || main_threads_is_rank(round->main_threads, first->process);
}

static bool awaits_thread(const struct sleeper *sleeper)
{
    return sleeper->thread->wait == WAIT_THREAD && !sleeper->thread->timer_us;
}

/* Threads that wake each other pass work along, as a pool does with its results or a logger with its lines. A
 * heartbeat runs on a timer of its own, and wakes nobody. */
static bool hands_work_over(const struct sleeper *first, const struct sleeper *other)
{
    const struct meters *meters = &other->used->meters;
    bool is_active =
        meters->written.amount > 0 || meters->read.amount > READ_TRICKLE || meters->computing.amount > 0;
    bool main_woke = first->view && first->view->woke && !is_at(first, PLACE_MPI);
    return is_active && !is_service(other) && main_woke && (awaits_thread(first) || awaits_thread(other));
}

static void assess_process(const struct round *round, const struct stacks *stacks,
                           const struct process_sample *process, int64_t *handed_over_us)
{
    struct summary *summary = round->summary;
    struct rank_view *rank = ranks_find(summary, process);
    bool is_main = main_threads_include(round->main_threads, process);
    bool waits_for_worker = rank_status_waits_for_worker(round, stacks, process);
    bool worker_is_in_mpi = waits_for_worker && rank && summary_in_mpi(rank->status);
    bool is_beside_launch = !is_main && !(rank && rank->launch) && process->role != ROLE_LAUNCHER;
    struct sleeper first = {0};
    for (unsigned i = 0; i < process->thread_count; i++) {
        const struct thread_sample *thread = sample_thread(round->sample, process, i);
        struct sleeper sleeper = {process, thread, usage_of_thread(round->usage, thread->tid),
                                  stacks_view(stacks, thread->tid), i == 0};
        first = i == 0 ? sleeper : first;
        if (is_main && i > 0 && hands_work_over(&first, &sleeper))
            *handed_over_us = summary->now_us;
        reason_set excuse =
            group_leads_outside(round, &first, &sleeper) ? REASONS(PEER) : excuse_of(&sleeper, rank);
        *(is_beside_launch && process->role != ROLE_FILTER ? &summary->script_excuses : &summary->reasons) |=
            excuse;
        if (rank)
            rank->excuses |= excuse;
        /* A main thread that joins its worker with a timeout, again and again, still only waits for it. */
        bool only_joins =
            worker_is_in_mpi && rank->status == RANK_HELD && first.view && !first.view->oversleeps;
        if (is_main && (sleeper.is_first || (waits_for_worker && !worker_is_in_mpi)) &&
            naps(&sleeper, round->pace->nap_us))
            summary->reasons |= only_joins ? REASONS(HELD_WITH_THREAD) : REASONS(NAP);
        if (is_main && may_release_rank(&sleeper))
            summary->reasons |= REASONS(HELD_WITH_THREAD);
        if (sleeper.view && sleeper.view->may_message)
            summary->reasons |= REASONS(UNWATCHED_CALLS);
        if (waits_for_gpu(&sleeper))
            summary->reasons |= REASONS(GPU_WAIT);
    }
    if (is_main && process->has_gpu && first.thread)
        summary->reasons |=
            REASONS(HELD_WITH_GPU) | (may_wait_for_gpu(round, &first, rank) ? REASONS(GPU) : 0);
}

/* It waits for the other nodes' agents before it starts its ranks, and again before each restart. */
static bool is_in_rendezvous(const struct sample *sample, const struct process_sample *agent)
{
    for (unsigned i = 0; agent->is_agent && i < sample->processes->len; i++)
        if (sample_process(sample, i)->role == ROLE_RANK &&
            sample_process(sample, i)->launch == agent->launch)
            return false;
    return agent->is_agent;
}

void waiting_assess(const struct round *round, const struct stacks *stacks, int64_t *handed_over_us)
{
    struct summary *summary = round->summary;
    for (unsigned i = 0; i < round->sample->processes->len; i++) {
        assess_process(round, stacks, sample_process(round->sample, i), handed_over_us);
        if (is_in_rendezvous(round->sample, sample_process(round->sample, i)))
            summary->reasons |= REASONS(RENDEZVOUS);
    }
    /* A write is told from output only a round or two later. */
    int64_t lag_us = 2 * MAX(OUTPUT_LAG_US, summary->now_us - summary->since_us);
    if ((summary->reasons & REASONS(SIDE_ACTIVITY)) && *handed_over_us &&
        summary->now_us - *handed_over_us <= lag_us)
        summary->reasons |= REASONS(SIDE_WORK);
    if (round->sample->retransmitting)
        round->summary->reasons |= REASONS(RETRANSMITTING);
    if (round->sample->fabric_busy)
        round->summary->reasons |= REASONS(HELD_WITH_FABRIC);
}
