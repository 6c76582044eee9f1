#include "watchdog/evidence/stacks.h"

#include <string.h>

#include "watchdog/evidence/calls.h"
#include "watchdog/evidence/counters.h"
#include "watchdog/evidence/polling.h"
#include "watchdog/evidence/thresholds.h"

struct track {
    struct thread_view view;
    struct stack_sample last; /* wherever it was */
    struct polling polling;
    int failures;
    int wakings;
    bool polls_were_sought;
    bool started_meanwhile;
    bool was_stopped; /* by us, in the round before */
    int64_t ran_us;
    int64_t longest_pause_us;
    int64_t run_us; /* at the last sample */
    enum breakpoint_state breakpoint;
    uint64_t breakpoint_address;
    int64_t seen_us;
};

/* The thread that last showed a main thread to move. */
struct worker {
    int pid;
    struct thread_sample thread;
    bool has_gpu;
    struct sign sign;
    int64_t seen_us;
};

struct stacks {
    GHashTable *tracks;
    struct worker worker;
    bool all_were_seen;   /* since a main thread last moved */
    bool sampled_twice;   /* some thread, in this round */
    bool python_may_poll; /* a thread has begun to, and no search in another has failed since */
};

/* What one sample shows. */
enum finding {
    FINDING_NOTHING,
    FINDING_FAILED,
    FINDING_DENIED,
    FINDING_OUTSIDE_MPI,
    FINDING_MOVED_ON,
};

static bool shows_work(enum finding finding)
{
    return finding == FINDING_MOVED_ON || finding == FINDING_OUTSIDE_MPI;
}

struct stacks *stacks_new(void)
{
    struct stacks *stacks = g_new0(struct stacks, 1);
    stacks->tracks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return stacks;
}

void stacks_free(struct stacks *stacks)
{
    g_hash_table_unref(stacks->tracks);
    g_free(stacks);
}

/* How a thread polls outlasts the progress of others: a stray sample outside MPI is no more work after it. */
static gboolean forget_track(G_GNUC_UNUSED void *tid, void *pointer, G_GNUC_UNUSED void *context)
{
    struct track *track = pointer;
    *track = (struct track){.polling = track->polling};
    return !polling_polls(&track->polling);
}

void stacks_forget(struct stacks *stacks)
{
    g_hash_table_foreach_remove(stacks->tracks, forget_track, NULL);
    stacks->all_were_seen = false;
}

static bool is_known(const struct stack_sample *stack)
{
    return stack->place != PLACE_UNKNOWN && stack->place != PLACE_DENIED;
}

const struct thread_view *stacks_view(const struct stacks *stacks, int tid)
{
    const struct track *track = g_hash_table_lookup(stacks->tracks, GINT_TO_POINTER(tid));
    return track && is_known(&track->view.stack) ? &track->view : NULL;
}

static struct track *track_of(struct stacks *stacks, int tid)
{
    struct track *track = g_hash_table_lookup(stacks->tracks, GINT_TO_POINTER(tid));
    if (!track) {
        track = g_new0(struct track, 1);
        track->started_meanwhile = stacks->all_were_seen;
        g_hash_table_insert(stacks->tracks, GINT_TO_POINTER(tid), track);
    }
    return track;
}

static bool is_poll(const struct stack_sample *stack)
{
    return stack->place == PLACE_MPI && calls_kind(stack->call) == CALL_POLL;
}

static bool is_waiting_call(const struct stack_sample *stack)
{
    return stack->place == PLACE_MPI && !is_poll(stack);
}

static bool same_registers(const struct stack_sample *before, const struct stack_sample *after)
{
    for (unsigned i = 0; i < CALLER_REGISTERS; i++)
        if (((before->known_registers & after->known_registers) >> i & 1) &&
            before->registers[i] != after->registers[i])
            return false;
    return true;
}

/* A breakpoint that was not hit outweighs every hint but another call site. */
static bool has_moved_on(const struct track *track, const struct stack_sample *after)
{
    const struct stack_sample *before = &track->last;
    bool both_in_openmp = before->place == PLACE_OPENMP && after->place == PLACE_OPENMP;
    if (!is_known(before) || !(is_waiting_call(before) || is_waiting_call(after) || both_in_openmp))
        return false;
    if (before->place != after->place || before->return_address != after->return_address ||
        before->frame != after->frame)
        return true;
    if (track->breakpoint == BREAKPOINT_ARMED && !both_in_openmp)
        return false;
    bool memory_counts = track->seen_us && track->breakpoint == BREAKPOINT_UNAVAILABLE;
    return !same_registers(before, after) || (memory_counts && before->memory_hash != after->memory_hash);
}

static void remember(struct track *track, const struct stack_sample *stack)
{
    polling_add(&track->polling, stack);
    track->view.polls = polling_polls(&track->polling);
    if (!track->view.polls || stack->place == PLACE_MPI || track->view.stack.place != PLACE_MPI)
        track->view.stack = *stack;
    track->last = *stack;
    track->failures = 0;
}

static enum finding take_one_sample(struct track *track, const struct probes *probes, int pid, int tid,
                                    bool has_gpu)
{
    struct stack_sample stack = probes->sample_stack(probes->context, pid, tid);
    track->was_stopped |= stack.stopped;
    track->view.woke &= !stack.described;
    if (!is_known(&stack)) {
        bool vouched_for = track->breakpoint == BREAKPOINT_ARMED &&
                           (is_waiting_call(&track->view.stack) || ++track->failures < MOST_FAILED_SAMPLES);
        return vouched_for ? FINDING_NOTHING : stack.place == PLACE_DENIED ? FINDING_DENIED : FINDING_FAILED;
    }
    bool moved_on = has_moved_on(track, &stack);
    bool path_changed = is_known(&track->last) && stack.path_hash != track->last.path_hash;
    remember(track, &stack);
    if (moved_on)
        return FINDING_MOVED_ON;
    /* Waiting for a GPU often spins, so only another place in the program is work. */
    if (has_gpu && !track->view.polls)
        return path_changed && stack.place != PLACE_MPI ? FINDING_MOVED_ON : FINDING_NOTHING;
    return polling_shows_work(&track->polling) ? FINDING_OUTSIDE_MPI : FINDING_NOTHING;
}

/* One sample a round would take minutes for each rank to find a poll of Python's. So when one thread polls,
 * those that seem to compute are searched, until one really does. */
static enum finding take_sample(struct stacks *stacks, struct track *track, const struct probes *probes,
                                int pid, int tid, bool has_gpu)
{
    bool polled = polling_polls(&track->polling);
    enum finding finding = take_one_sample(track, probes, pid, tid, has_gpu);
    if (!track->last.python.is_python || polling_knows_python(&track->polling))
        return finding;
    stacks->python_may_poll |= !polled && polling_polls(&track->polling);
    if (!stacks->python_may_poll || finding != FINDING_OUTSIDE_MPI)
        return finding;
    for (int count = 0; count < SAMPLES_TO_FIND_A_POLL && !polling_knows_python(&track->polling) &&
                        (finding == FINDING_OUTSIDE_MPI || finding == FINDING_NOTHING);
         count++)
        finding = take_one_sample(track, probes, pid, tid, has_gpu);
    stacks->python_may_poll = polling_knows_python(&track->polling);
    return stacks->python_may_poll || finding == FINDING_MOVED_ON ? finding : FINDING_OUTSIDE_MPI;
}

static void note_waking(struct track *track, bool ran, int64_t now_us)
{
    struct thread_view *view = &track->view;
    bool sampled_before = is_known(&track->last);
    view->woke = sampled_before && ran && !track->was_stopped;
    track->was_stopped = false;
    if (sampled_before && ran) {
        view->keeps_waking = true;
        track->wakings++;
        track->longest_pause_us = MAX(track->longest_pause_us, now_us - track->ran_us);
    }
    if (!sampled_before || ran)
        track->ran_us = now_us;
    view->oversleeps =
        !view->keeps_waking || now_us - track->ran_us > 2 * track->longest_pause_us + OVERSLEEP_US;
}

static bool uses_gpu(const struct round *round, const struct process_sample *process)
{
    return process->has_gpu && main_threads_include(round->main_threads, process);
}

/* What it means that the thread has left this place, or has just come to it. */
static enum reason kind_of_move(const struct stack_sample *stack)
{
    return stack->place != PLACE_MPI           ? REASON_COMPUTING
           : calls_is_outside_mpi(stack->call) ? REASON_OTHER_CALL
                                               : REASON_MPI_CALL;
}

/* Any thread's: messages between side threads may be all the work that a job does. */
static void note_return(const struct round *round, const struct process_sample *process,
                        const struct thread_sample *thread, enum reason kind)
{
    summary_note_work(round->summary, main_threads_sign(round->main_threads, process, thread, kind, 0));
}

static void examine_thread(struct stacks *stacks, const struct round *round,
                           const struct process_sample *process, const struct thread_sample *thread)
{
    struct track *track = track_of(stacks, thread->tid);
    struct thread_usage *used = usage_of_thread(round->usage, thread->tid);
    bool is_unchanged = is_known(&track->last) && !used->ran && track->run_us == thread->run_us;
    note_waking(track, used->ran, round->sample->now_us);
    if (thread->state == 'Z' || is_unchanged || track->last.place == PLACE_SERVICE)
        return;
    track->run_us = thread->run_us;
    bool has_gpu = uses_gpu(round, process);
    /* A second sample at once catches most loops of short calls, before the other ranks are disturbed. */
    int least = used->running && !stacks->sampled_twice ? 2 : 1;
    stacks->sampled_twice |= used->running;
    for (int count = 0; count < least; count++) {
        enum reason kind_before = kind_of_move(&track->last);
        enum finding finding = take_sample(stacks, track, round->probes, process->pid, thread->tid, has_gpu);
        used->is_service = track->last.place == PLACE_SERVICE;
        /* A thread that computes in bursts is mostly found asleep between two of them. */
        bool between_bursts = !used->running && track->last.place == PLACE_PAUSE && !has_gpu;
        /* Only its stack could tell a wait from a long copy or reduction. */
        if (thread->recorded_call && (finding == FINDING_DENIED || finding == FINDING_FAILED))
            round->summary->reasons |= REASONS(UNSEEN_TRANSFER);
        else if (finding == FINDING_MOVED_ON)
            note_return(round, process, thread,
                        kind_before != REASON_COMPUTING ? kind_before : kind_of_move(&track->last));
        else if (used->running ? finding == FINDING_OUTSIDE_MPI
                               : (finding != FINDING_NOTHING || between_bursts) && !track->view.polls)
            counters_note_computing(round, process, thread);
        else if (used->running && finding != FINDING_NOTHING)
            round->summary->reasons |=
                finding == FINDING_DENIED ? REASONS(UNSEEN_PTRACE) : REASONS(UNSEEN_STACK);
        if (shows_work(finding))
            return;
        if (used->running && (track->view.polls || track->last.place == PLACE_PAUSE))
            least = SAMPLES_OF_A_POLLER;
    }
}

static void keep_breakpoint(struct stacks *stacks, const struct round *round,
                            const struct process_sample *process, const struct thread_sample *thread)
{
    struct track *track = track_of(stacks, thread->tid);
    struct thread_view *view = &track->view;
    bool running = usage_of_thread(round->usage, thread->tid)->running;
    enum call_kind kind = calls_kind(view->stack.call);
    bool is_main = thread->tid == process->pid;
    bool may_call = view->polls || view->keeps_waking || track->started_meanwhile || is_main;
    /* A starved loop of short parallel regions is only ever seen waiting at their ends. */
    bool waits = is_waiting_call(&view->stack) ||
                 (may_call && view->stack.place == PLACE_OPENMP && view->stack.return_address);
    track->seen_us = round->sample->now_us;
    view->may_message = false;
    /* The recorder's count tells all that a breakpoint would. */
    if (thread->recorded_call && is_waiting_call(&view->stack)) {
        track->breakpoint = BREAKPOINT_ARMED;
        return;
    }
    /* MPI_Init and MPI_Finalize are called once, so an unchanged stack is proof enough. */
    if (!is_known(&view->stack) || view->stack.place == PLACE_SERVICE || !(waits || may_call) ||
        kind == CALL_INIT || kind == CALL_FINALIZE || !strchr("RSD", thread->state)) {
        track->breakpoint = BREAKPOINT_UNAVAILABLE;
        return;
    }
    bool was_on_polls =
        track->breakpoint != BREAKPOINT_UNAVAILABLE && track->breakpoint_address == BREAKPOINT_ON_POLLS;
    /* One that was hit stays so until it has been left out for a round. */
    if (was_on_polls && track->breakpoint == BREAKPOINT_HIT) {
        track->breakpoint = BREAKPOINT_UNAVAILABLE;
        return;
    }
    bool seeks_polls = is_main && !waits && !running && process->uses_collectives && view->keeps_waking &&
                       !view->polls && !track->polls_were_sought;
    track->breakpoint_address = waits         ? view->stack.return_address
                                : seeks_polls ? BREAKPOINT_ON_POLLS
                                              : BREAKPOINT_ON_MESSAGES;
    enum breakpoint_state state = round->probes->breakpoint(round->probes->context, process->pid, thread->tid,
                                                            track->breakpoint_address);
    if (seeks_polls)
        track->polls_were_sought =
            state == BREAKPOINT_ARMED ? track->wakings > WAKINGS_FOR_POLLS : state != BREAKPOINT_TAKING_TURNS;
    if (was_on_polls && state == BREAKPOINT_HIT) {
        view->polls_between_naps = track->polls_were_sought = true;
        track->breakpoint = BREAKPOINT_HIT;
        track->breakpoint_address = BREAKPOINT_ON_POLLS;
        return;
    }
    bool wakes_unwatched = state == BREAKPOINT_UNAVAILABLE && !waits && process->uses_collectives &&
                           is_main && !view->oversleeps;
    if (wakes_unwatched && !running)
        round->summary->reasons |= REASONS(UNSEEN_CALLS);
    view->may_message = !running && (state == BREAKPOINT_TAKING_TURNS || (seeks_polls && !view->oversleeps));
    track->breakpoint = state == BREAKPOINT_TAKING_TURNS ? BREAKPOINT_ARMED : state;
    /* A thread that sleeps in gloo wakes when its call returns, and may be back in it before any sample. */
    bool may_have_returned = running || (calls_is_outside_mpi(view->stack.call) && !view->oversleeps);
    if (state == BREAKPOINT_UNAVAILABLE && may_have_returned && view->stack.place == PLACE_MPI)
        round->summary->reasons |= REASONS(UNSEEN_BREAKPOINT);
    if (state == BREAKPOINT_HIT)
        note_return(round, process, thread,
                    waits                ? kind_of_move(&view->stack)
                    : process->lacks_mpi ? REASON_OTHER_CALL
                                         : REASON_MPI_CALL);
}

/* The likeliest to settle the round come first. */
enum pass {
    PASS_LAST_WORKER,
    PASS_RUNNING,
    PASS_SLEEPING,
    PASS_BREAKPOINTS,
    PASS_COUNT,
};

static void visit(struct stacks *stacks, const struct round *round, enum pass pass,
                  const struct process_sample *process, const struct thread_sample *thread)
{
    enum pass turn = !usage_of_thread(round->usage, thread->tid)->running ? PASS_SLEEPING
                     : thread->tid == stacks->worker.thread.tid           ? PASS_LAST_WORKER
                                                                          : PASS_RUNNING;
    if (pass == PASS_BREAKPOINTS)
        keep_breakpoint(stacks, round, process, thread);
    else if (pass == turn)
        examine_thread(stacks, round, process, thread);
}

static gboolean track_is_gone(G_GNUC_UNUSED void *tid, void *track, void *now_us)
{
    return ((struct track *)track)->seen_us != *(int64_t *)now_us;
}

void stacks_assess(struct stacks *stacks, const struct round *round)
{
    const struct sample *sample = round->sample;
    stacks->sampled_twice = false;
    for (enum pass pass = 0; pass < PASS_COUNT; pass++) {
        for (unsigned p = 0; p < sample->processes->len; p++) {
            const struct process_sample *process = sample_process(sample, p);
            for (unsigned t = 0; round_needs_stacks(process) && t < process->thread_count; t++) {
                const struct thread_sample *thread = sample_thread(sample, process, t);
                visit(stacks, round, pass, process, thread);
                if (!(round->summary->reasons & REASONS_MAIN_THREAD))
                    continue;
                stacks->worker = (struct worker){process->pid, *thread, uses_gpu(round, process),
                                                 round->summary->main_sign, sample->now_us};
                return;
            }
        }
    }
    g_hash_table_foreach_remove(stacks->tracks, track_is_gone, (void *)&sample->now_us);
    stacks->all_were_seen = true;
}

bool stacks_quick_check(struct stacks *stacks, int64_t now_us, const struct probes *probes,
                        struct summary *summary)
{
    struct worker *worker = &stacks->worker;
    struct thread_sample before = worker->thread;
    int64_t elapsed_us = now_us - worker->seen_us;
    worker->seen_us = now_us;
    if (!before.tid || !probes->times(probes->context, worker->pid, &worker->thread) ||
        worker->thread.state != 'R')
        return false;
    /* A wait for a core is booked only when it ends. */
    int64_t run_us = worker->thread.run_us - before.run_us;
    if (run_us > 0 && (run_us + worker->thread.queue_us - before.queue_us) * 2 < elapsed_us)
        return false;
    struct track *track = track_of(stacks, before.tid);
    enum finding finding = FINDING_NOTHING;
    for (int count = 0; count < SAMPLES_IN_A_QUICK_CHECK && !shows_work(finding); count++)
        finding = take_sample(stacks, track, probes, worker->pid, before.tid, worker->has_gpu);
    enum reason kind = finding == FINDING_MOVED_ON ? kind_of_move(&track->last) : REASON_COMPUTING;
    stacks_forget(stacks);
    if (!shows_work(finding))
        return false;
    worker->sign.kind = kind;
    worker->sign.amount = 0;
    summary_note_work(summary, worker->sign);
    return true;
}
