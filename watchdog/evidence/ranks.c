#include "watchdog/evidence/ranks.h"

#include <stdlib.h>

#include "watchdog/evidence/thresholds.h"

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
        struct rank_view rank = {.launch = process->launch, .rank = process->rank, .status = RANK_GONE};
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
                        const struct process_sample *process, const struct usage *usage)
{
    if (rank->status == RANK_GONE)
        *rank = (struct rank_view){
            .launch = rank->launch, .rank = rank->rank, .has_share = rank->has_share, .in_mpi = rank->in_mpi};
    rank->has_share |= process->has_share;
    rank->in_mpi = process->has_share ? process->in_mpi : rank->in_mpi;
    if (!rank->pid || (process->uses_collectives && !rank->uses_collectives)) {
        rank->pid = rank->tid = process->pid;
        rank->uses_collectives = process->uses_collectives;
        rank->lacks_mpi = process->lacks_mpi;
        rank->state = process->thread_count ? sample_thread(sample, process, 0)->state : 'Z';
    }
    rank->cpu_us += process->cpu_us + process->children_cpu_us;
    double ended_cpu = usage_of_process(usage, process->pid)->ended_cpu;
    rank->cpu += ended_cpu > HEAVY_SHARE ? ended_cpu : 0;
    rank->memory += process->memory;
    rank->read += process->read;
    rank->written += process->written;
    for (unsigned i = 0; i < process->thread_count; i++) {
        const struct thread_usage *used = usage_of_thread(usage, sample_thread(sample, process, i)->tid);
        rank->cpu += used->cpu;
        rank->queue += used->queue;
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
        if (summary_rank(summary, i)->status != RANK_GONE)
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

void ranks_update(const struct round *round)
{
    struct summary *summary = round->summary;
    const struct sample *sample = round->sample;
    summary->new_ranks = add_new_ranks(summary, sample);
    int vanished = 0;
    for (unsigned i = 0; i < summary->ranks->len; i++) {
        struct rank_view *rank = summary_rank(summary, i);
        vanished += rank->status != RANK_GONE;
        rank->status = RANK_GONE;
        rank->state = 'Z';
        rank->cpu = rank->queue = 0;
        rank->call[0] = '\0';
        rank->excuses = 0;
    }
    for (unsigned i = 0; i < sample->processes->len; i++) {
        const struct process_sample *process = sample_process(sample, i);
        struct rank_view *rank = find_rank(summary, summary->ranks->len, process);
        vanished -= rank && rank->status == RANK_GONE;
        if (rank)
            add_process(rank, sample, process, round->usage);
    }
    drop_ended_launches(summary, sample);
    if (summary->new_ranks || vanished != 0)
        summary->reasons |= REASONS(RANKS_CHANGED);
}

struct rank_view *ranks_find(const struct summary *summary, const struct process_sample *process)
{
    return find_rank(summary, summary->ranks->len, process);
}
