#include "watchdog/evidence/main_threads.h"

#include <string.h>

struct entry {
    const struct process_sample *process; /* NULL once it has gone */
    const struct entry *mpi_ancestor;     /* the topmost of the same rank */
    bool is_rank;
    bool beside_mpi; /* its rank has an MPI process, which is neither itself nor above it */
    bool in_background;
    bool in_mpi;
    int64_t sampled_run_us; /* of its main thread when IN_MPI was found, or -1 */
};

struct main_threads {
    GHashTable *entries; /* by pid */
    const struct sample *sample;
    const struct usage *usage;
    const struct probes *probes;
    bool has_launch;
};

struct main_threads *main_threads_new(void)
{
    struct main_threads *main_threads = g_new0(struct main_threads, 1);
    main_threads->entries = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return main_threads;
}

void main_threads_free(struct main_threads *main_threads)
{
    g_hash_table_unref(main_threads->entries);
    g_free(main_threads);
}

static struct entry *entry_of(const struct main_threads *main_threads, int pid)
{
    return g_hash_table_lookup(main_threads->entries, GINT_TO_POINTER(pid));
}

static guint hash_rank(const void *pointer)
{
    const struct process_sample *process = pointer;
    return (guint)process->launch * 65599 + (guint)process->rank;
}

static gboolean same_rank(const void *left_pointer, const void *right_pointer)
{
    const struct process_sample *left = left_pointer;
    const struct process_sample *right = right_pointer;
    return left->role == right->role && left->launch == right->launch && left->rank == right->rank;
}

static void forget_process(G_GNUC_UNUSED void *pid, void *entry, G_GNUC_UNUSED void *context)
{
    ((struct entry *)entry)->process = NULL;
}

static gboolean is_gone(G_GNUC_UNUSED void *pid, void *entry, G_GNUC_UNUSED void *context)
{
    return !((struct entry *)entry)->process;
}

static void add_process(struct main_threads *main_threads, const struct process_sample *process,
                        bool rank_uses_collectives)
{
    struct entry *entry = entry_of(main_threads, process->pid);
    if (!entry) {
        entry = g_new(struct entry, 1);
        *entry = (struct entry){.sampled_run_us = -1};
        g_hash_table_insert(main_threads->entries, GINT_TO_POINTER(process->pid), entry);
    }
    const struct entry *parent = entry_of(main_threads, process->parent);
    bool inherits = parent && parent->process && same_rank(parent->process, process);
    entry->process = process;
    entry->mpi_ancestor = !inherits                           ? NULL
                          : parent->mpi_ancestor              ? parent->mpi_ancestor
                          : parent->process->uses_collectives ? parent
                                                              : NULL;
    entry->is_rank = process->role == ROLE_RANK &&
                     (rank_uses_collectives ? process->uses_collectives && !entry->mpi_ancestor : !inherits);
    entry->in_background =
        parent && parent->process && !process->launch && !process->uses_collectives &&
        (parent->in_background || (process->ignores_interrupts && !parent->process->ignores_interrupts));
    entry->beside_mpi = rank_uses_collectives && !process->uses_collectives && !entry->mpi_ancestor;
}

void main_threads_update(struct main_threads *main_threads, const struct sample *sample,
                         const struct usage *usage, const struct probes *probes)
{
    *main_threads = (struct main_threads){main_threads->entries, sample, usage, probes, sample->is_part};
    bool ranks_elsewhere = sample->spans_nodes || (sample->reasons & REASONS_ELSEWHERE);
    g_autoptr(GHashTable) mpi_ranks = g_hash_table_new(hash_rank, same_rank);
    for (unsigned i = 0; i < sample->processes->len; i++) {
        struct process_sample *process = sample_process(sample, i);
        main_threads->has_launch |= (process->role == ROLE_RANK && process->launch) ||
                                    (process->role == ROLE_LAUNCHER && ranks_elsewhere);
        if (process->role == ROLE_RANK && process->uses_collectives)
            g_hash_table_add(mpi_ranks, process);
    }
    g_hash_table_foreach(main_threads->entries, forget_process, NULL);
    for (unsigned i = 0; i < sample->processes->len; i++)
        add_process(main_threads, sample_process(sample, i),
                    g_hash_table_contains(mpi_ranks, sample_process(sample, i)));
    g_hash_table_foreach_remove(main_threads->entries, is_gone, NULL);
}

bool main_threads_has_launch(const struct main_threads *main_threads)
{
    return main_threads->has_launch;
}

/* A command that starts no launcher is listed as one rank, of launch 0. */
static bool is_script(const struct process_sample *process)
{
    return process->role != ROLE_RANK || (!process->launch && !process->uses_collectives);
}

bool main_threads_is_rank(const struct main_threads *main_threads, const struct process_sample *process)
{
    return entry_of(main_threads, process->pid)->is_rank && !(is_script(process) && main_threads->has_launch);
}

static bool is_running(const struct main_threads *main_threads, const struct process_sample *process)
{
    return usage_of_thread(main_threads->usage, sample_thread(main_threads->sample, process, 0)->tid)
        ->running;
}

static bool is_blocked_outside_mpi(struct main_threads *main_threads, const struct process_sample *process)
{
    struct entry *entry = entry_of(main_threads, process->pid);
    const struct thread_sample *thread = sample_thread(main_threads->sample, process, 0);
    if (is_running(main_threads, process))
        return false;
    if (entry->sampled_run_us != thread->run_us) {
        const struct probes *probes = main_threads->probes;
        entry->in_mpi = probes->sample_stack(probes->context, process->pid, thread->tid).place == PLACE_MPI;
        entry->sampled_run_us = thread->run_us;
    }
    return !entry->in_mpi;
}

bool main_threads_include(struct main_threads *main_threads, const struct process_sample *process)
{
    const struct entry *entry = entry_of(main_threads, process->pid);
    if (process->role == ROLE_LAUNCHER || process->role == ROLE_FILTER || entry->beside_mpi ||
        (is_script(process) && main_threads->has_launch))
        return false;
    return !entry->mpi_ancestor || is_blocked_outside_mpi(main_threads, entry->mpi_ancestor->process);
}

bool main_threads_is_background(const struct main_threads *main_threads, const struct process_sample *process)
{
    return entry_of(main_threads, process->pid)->in_background;
}

bool main_threads_has_children(struct main_threads *main_threads, const struct process_sample *process)
{
    return main_threads_include(main_threads, process) &&
           (!process->uses_collectives || entry_of(main_threads, process->pid)->mpi_ancestor ||
            is_blocked_outside_mpi(main_threads, process));
}

bool main_threads_has_workers(struct main_threads *main_threads, const struct process_sample *process)
{
    return !(process->uses_collectives && is_running(main_threads, process)) &&
           main_threads_include(main_threads, process);
}

struct sign main_threads_sign(const struct main_threads *main_threads, const struct process_sample *process,
                              const struct thread_sample *thread, enum reason kind, int64_t amount)
{
    const struct thread_sample *first = sample_thread(main_threads->sample, process, 0);
    bool is_rank = main_threads_is_rank(main_threads, process);
    struct sign sign = {.kind = kind,
                        .actor = !is_rank                              ? ACTOR_PROCESS
                                 : thread && thread->tid != first->tid ? ACTOR_THREAD
                                                                       : ACTOR_RANK,
                        .rank = is_script(process) ? SIGN_OF_SCRIPT : process->rank,
                        .tid = (thread ? thread : first)->tid,
                        .amount = amount};
    bool has_own_name = sign.actor == ACTOR_THREAD && strcmp(thread->name, first->name) != 0;
    if (sign.actor != ACTOR_THREAD || has_own_name)
        g_strlcpy(sign.name, has_own_name ? thread->name : first->name, sizeof sign.name);
    return sign;
}
