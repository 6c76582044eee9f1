#include "watchdog/evidence/ranks.h"

#include <stdlib.h>

#include "watchdog/evidence/calls.h"

#define DOZING_SHARE 0.005

static int compare_ranks(const void *left_pointer, const void *right_pointer)
{
    const struct rank_view *left = left_pointer;
    const struct rank_view *right = right_pointer;
    return left->launch != right->launch ? left->launch - right->launch : left->rank - right->rank;
}

static struct rank_view *find_rank(const struct summary *summary, unsigned sorted,
                                   const struct process_sample *process)
{
    struct rank_view wanted = {.launch = process->launch, .rank = process->rank};
    if (process->role != ROLE_RANK || sorted == 0)
        return NULL;
    return bsearch(&wanted, summary->ranks->data, sorted, sizeof wanted, compare_ranks);
}

static bool add_new_ranks(struct summary *summary, const struct sample *sample)
{
    unsigned known = summary->ranks->len;
    int completed_launch = 0;
    for (unsigned i = 0; i < sample->processes->len; i++) {
        const struct process_sample *process = sample_process(sample, i);
        if (process->role != ROLE_RANK || find_rank(summary, known, process))
            continue;
        struct rank_view rank = {.launch = process->launch, .rank = process->rank, .stance = STANCE_GONE};
        g_array_append_val(summary->ranks, rank);
        /* A rank may exit before we ever see it. */
        for (rank.rank = 0; process->launch != completed_launch && rank.rank < process->local_size;
             rank.rank++)
            g_array_append_val(summary->ranks, rank);
        completed_launch = process->launch;
    }
    if (summary->ranks->len == known)
        return false;
    g_array_sort(summary->ranks, compare_ranks);
    unsigned kept = 1;
    for (unsigned i = 1; i < summary->ranks->len; i++)
        if (compare_ranks(summary_rank(summary, i), summary_rank(summary, kept - 1)) != 0)
            *summary_rank(summary, kept++) = *summary_rank(summary, i);
    g_array_set_size(summary->ranks, kept);
    return true;
}

/* The process that stands for a rank is its first that uses MPI, else its topmost. */
static void add_process(struct rank_view *rank, const struct sample *sample,
                        const struct process_sample *process, const struct counters *counters)
{
    if (rank->stance == STANCE_GONE)
        *rank = (struct rank_view){.launch = rank->launch, .rank = rank->rank};
    if (!rank->pid || (process->uses_mpi && !rank->uses_mpi)) {
        rank->pid = rank->tid = process->pid;
        rank->uses_mpi = process->uses_mpi;
        rank->state = process->thread_count ? sample_thread(sample, process, 0)->state : 'Z';
    }
    rank->cpu_us += process->cpu_us + process->children_cpu_us;
    rank->cpu += counters_short_lived(counters, process->pid);
    rank->memory += process->memory;
    rank->read += process->read;
    rank->written += process->written;
    for (unsigned i = 0; i < process->thread_count; i++) {
        const struct load *load = counters_load(counters, sample_thread(sample, process, i)->tid);
        rank->cpu += load->cpu;
        rank->queue += load->queue;
    }
}

/* A launch that has ended makes way for the script's next one. */
static void drop_ended_launches(struct summary *summary, const struct sample *sample)
{
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < sample->processes->len; i++)
        g_hash_table_add(present, GINT_TO_POINTER(sample_process(sample, i)->launch));
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < summary->ranks->len; i++)
        if (summary_rank(summary, i)->stance != STANCE_GONE)
            g_hash_table_add(live, GINT_TO_POINTER(summary_rank(summary, i)->launch));
    unsigned kept = 0;
    for (unsigned i = 0; i < summary->ranks->len; i++) {
        /* Launch 0 is a plain command, which may turn out to be a script around a launcher. */
        int launch = summary_rank(summary, i)->launch;
        summary_rank(summary, i)->launch_ended = !g_hash_table_contains(present, GINT_TO_POINTER(launch));
        if (g_hash_table_contains(live, GINT_TO_POINTER(launch)) ||
            (g_hash_table_size(live) == 0 && launch != 0))
            *summary_rank(summary, kept++) = *summary_rank(summary, i);
    }
    g_array_set_size(summary->ranks, kept);
}

bool ranks_update(struct summary *summary, const struct sample *sample, const struct counters *counters)
{
    summary->new_ranks = add_new_ranks(summary, sample);
    int vanished = 0;
    for (unsigned i = 0; i < summary->ranks->len; i++) {
        struct rank_view *rank = summary_rank(summary, i);
        vanished += rank->stance != STANCE_GONE;
        rank->stance = STANCE_GONE;
        rank->state = 'Z';
        rank->cpu = rank->queue = 0;
        rank->call[0] = '\0';
        rank->excuse = EXCUSE_NONE;
        rank->suspect = false;
    }
    for (unsigned i = 0; i < sample->processes->len; i++) {
        const struct process_sample *process = sample_process(sample, i);
        struct rank_view *rank = find_rank(summary, summary->ranks->len, process);
        vanished -= rank && rank->stance == STANCE_GONE;
        if (rank)
            add_process(rank, sample, process, counters);
    }
    drop_ended_launches(summary, sample);
    return summary->new_ranks || vanished != 0;
}

static enum stance stance_in_mpi(const struct thread_view *view)
{
    static const enum stance stances[] = {
        [CALL_OTHER] = STANCE_OTHER_CALL,   [CALL_BLOCKING] = STANCE_HELD,
        [CALL_POLL] = STANCE_POLLING,       [CALL_START] = STANCE_OTHER_CALL,
        [CALL_CLOCK] = STANCE_OTHER_CALL,   [CALL_LOCAL] = STANCE_OTHER_CALL,
        [CALL_ARRANGE] = STANCE_OTHER_CALL, [CALL_JOIN] = STANCE_OTHER_CALL,
        [CALL_INIT] = STANCE_INIT,          [CALL_FINALIZE] = STANCE_FINALIZE,
    };
    return stances[calls_kind(view->stack_sample.call)];
}

static enum stance stance_of_thread(const struct thread_sample *thread, const struct load *load,
                                    const struct thread_view *view)
{
    if (thread->state == 'T' || thread->state == 't')
        return STANCE_STOPPED;
    if (view && view->stack_sample.place == PLACE_MPI)
        return stance_in_mpi(view);
    if (view)
        return load->busy && view->stack_sample.place <= PLACE_CLOCK ? STANCE_WORKING : STANCE_ASLEEP;
    return load->busy ? STANCE_UNKNOWN : load->cpu > DOZING_SHARE ? STANCE_DOZING : STANCE_ASLEEP;
}

/* Which of its threads' stances a rank takes. */
static int precedence(enum stance stance)
{
    static const int order[] = {
        [STANCE_ASLEEP] = 1,   [STANCE_DOZING] = 2,   [STANCE_UNKNOWN] = 3, [STANCE_HELD] = 4,
        [STANCE_FINALIZE] = 5, [STANCE_INIT] = 6,     [STANCE_POLLING] = 7, [STANCE_OTHER_CALL] = 8,
        [STANCE_WORKING] = 9,  [STANCE_STOPPED] = 10,
    };
    return order[stance];
}

static void assess_process(struct summary *summary, struct rank_view *rank, const struct sample *sample,
                           const struct process_sample *process, const struct counters *counters,
                           const struct stacks *looks)
{
    for (unsigned i = 0; i < process->thread_count; i++) {
        const struct thread_sample *thread = sample_thread(sample, process, i);
        const struct thread_view *view = stacks_view(looks, thread->tid);
        enum stance stance = stance_of_thread(thread, counters_load(counters, thread->tid), view);
        /* A stopped helper that the rank has forgotten is not the rank. */
        if (stance == STANCE_STOPPED && rank->uses_mpi && process->pid != rank->pid)
            continue;
        if (precedence(stance) > precedence(rank->stance)) {
            rank->stance = stance;
            rank->tid = thread->tid;
            if (summary_in_mpi(stance))
                rank->pid = process->pid;
            g_strlcpy(rank->call,
                      view && view->stack_sample.place == PLACE_MPI ? view->stack_sample.call : "",
                      sizeof rank->call);
        }
        /* A heartbeat wakes again and again to no effect, but one long nap may end in a message. */
        bool naps =
            thread->wait == WAIT_TIMER && view && view->stack_sample.place == PLACE_PAUSE && view->oversleeps;
        summary->may_wake |= naps && process->thread_count > 1;
        summary->may_message |= view && view->may_message;
    }
    summary->may_wake |= process->has_gpu;
}

static enum excuse excuse_of_thread(const struct process_sample *process, const struct thread_sample *thread,
                                    const struct rank_view *rank, const struct counters *counters,
                                    const struct stacks *looks)
{
    if (thread->wait == WAIT_STORAGE || counters_load(counters, thread->tid)->stays_uninterruptible)
        return EXCUSE_STORAGE;
    if (process->role == ROLE_LAUNCHER || process->role == ROLE_FILTER)
        return EXCUSE_NONE;
    /* MPI's own threads listen on sockets all the time. */
    const struct thread_view *view = stacks_view(looks, thread->tid);
    if (view && calls_kind(view->stack_sample.call) == CALL_JOIN)
        return EXCUSE_PEER;
    bool is_service =
        view ? view->stack_sample.place == PLACE_SERVICE : process->uses_mpi && thread->tid != process->pid;
    if (is_service || (rank && summary_in_mpi(rank->stance)))
        return EXCUSE_NONE;
    return thread->wait == WAIT_PEER ? EXCUSE_PEER : thread->wait == WAIT_INPUT ? EXCUSE_INPUT : EXCUSE_NONE;
}

static void find_excuses(struct summary *summary, const struct sample *sample,
                         const struct counters *counters, const struct stacks *looks)
{
    summary->excuse = sample->output.file_stuck ? EXCUSE_STORAGE : EXCUSE_NONE;
    for (unsigned p = 0; p < sample->processes->len; p++) {
        const struct process_sample *process = sample_process(sample, p);
        struct rank_view *rank = find_rank(summary, summary->ranks->len, process);
        for (unsigned t = 0; t < process->thread_count; t++) {
            enum excuse excuse =
                excuse_of_thread(process, sample_thread(sample, process, t), rank, counters, looks);
            summary_keep_stronger(&summary->excuse, excuse);
            if (rank)
                summary_keep_stronger(&rank->excuse, excuse);
        }
    }
    if (sample->retransmitting)
        summary_keep_stronger(&summary->excuse, EXCUSE_RETRANSMITTING);
}

void ranks_conclude(struct summary *summary, const int64_t stances[STANCE_COUNT], bool all_seen)
{
    int64_t live = 0;
    for (enum stance stance = 0; stance < STANCE_COUNT; stance++)
        live += stance == STANCE_GONE ? 0 : stances[stance];
    summary->all_held = live > 0 && stances[STANCE_HELD] == live;
    summary->two_are_free = live - stances[STANCE_HELD] - stances[STANCE_STOPPED] - stances[STANCE_INIT] -
                                stances[STANCE_FINALIZE] >=
                            2;
    summary->finalized = live > 0 && stances[STANCE_FINALIZE] == live && all_seen;
    if (live > 0 && stances[STANCE_INIT] == live && stances[STANCE_GONE] == 0)
        summary_keep_stronger(&summary->excuse, EXCUSE_INIT);
    if (summary->finalized)
        summary_keep_stronger(&summary->excuse, EXCUSE_FINALIZE);
}

void ranks_assess(struct summary *summary, const struct sample *sample, const struct counters *counters,
                  const struct stacks *looks)
{
    for (unsigned i = 0; i < summary->ranks->len; i++)
        if (summary_rank(summary, i)->stance != STANCE_GONE)
            summary_rank(summary, i)->stance = STANCE_ASLEEP;
    summary->may_wake = sample->fabric_busy;
    summary->may_message = false;
    for (unsigned i = 0; i < sample->processes->len; i++) {
        const struct process_sample *process = sample_process(sample, i);
        struct rank_view *rank = find_rank(summary, summary->ranks->len, process);
        if (rank)
            assess_process(summary, rank, sample, process, counters, looks);
    }
    find_excuses(summary, sample, counters, looks);
    int64_t stances[STANCE_COUNT] = {0};
    for (unsigned i = 0; i < summary->ranks->len; i++)
        stances[summary_rank(summary, i)->stance]++;
    ranks_conclude(summary, stances, true);
}
