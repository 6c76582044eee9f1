#include "watchdog/probe/trace/call_breakpoints.h"

#include "watchdog/probe/proc/procfile.h"
#include "watchdog/probe/trace/rotation.h"

struct watched_process {
    uint64_t image;
    GArray *addresses;
    size_t likeliest_group; /* the last that was hit */
    struct rotation legacy; /* of a thread that has ended; without groups for none */
    bool untold_hit;
};

struct watched_thread {
    int pid;
    struct rotation rotation;
    bool kept; /* in this round */
};

struct call_breakpoints {
    const struct proctree *tree;
    struct tracer *tracer;
    struct breakpoints *breakpoints;
    GHashTable *processes;
    GHashTable *threads;
    GHashTable *parents; /* of this round; empty until needed */
};

static void process_free(void *process)
{
    g_array_unref(((struct watched_process *)process)->addresses);
    g_free(process);
}

struct call_breakpoints *call_breakpoints_new(const struct proctree *tree, struct tracer *tracer,
                                              struct breakpoints *breakpoints)
{
    struct call_breakpoints *call_breakpoints = g_new(struct call_breakpoints, 1);
    *call_breakpoints = (struct call_breakpoints){tree,
                                                  tracer,
                                                  breakpoints,
                                                  g_hash_table_new_full(NULL, NULL, NULL, process_free),
                                                  g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                                  g_hash_table_new(NULL, NULL)};
    return call_breakpoints;
}

void call_breakpoints_free(struct call_breakpoints *call_breakpoints)
{
    g_hash_table_unref(call_breakpoints->processes);
    g_hash_table_unref(call_breakpoints->threads);
    g_hash_table_unref(call_breakpoints->parents);
    g_free(call_breakpoints);
}

static struct watched_process *find_process(const struct call_breakpoints *call_breakpoints, int pid)
{
    return g_hash_table_lookup(call_breakpoints->processes, GINT_TO_POINTER(pid));
}

bool call_breakpoints_knows(const struct call_breakpoints *call_breakpoints, int pid, uint64_t image)
{
    const struct watched_process *process = find_process(call_breakpoints, pid);
    return process && process->image == image;
}

void call_breakpoints_learn(struct call_breakpoints *call_breakpoints, int pid, uint64_t image,
                            const uint64_t *addresses, size_t count)
{
    struct watched_process *process = find_process(call_breakpoints, pid);
    if (!process) {
        process = g_new0(struct watched_process, 1);
        process->addresses = g_array_new(FALSE, FALSE, sizeof *addresses);
        g_hash_table_insert(call_breakpoints->processes, GINT_TO_POINTER(pid), process);
    }
    process->image = image;
    g_array_append_vals(g_array_set_size(process->addresses, 0), addresses, (unsigned)count);
}

/* A thread that is AWAKE has a sleep to come, which ends only part of a waking. */
static struct rotation_reading read_thread(int pid, int tid, bool *awake)
{
    struct thread_sample thread = {.tid = tid};
    *awake = procfile_thread(pid, &thread) && thread.state == 'R';
    return (struct rotation_reading){g_get_monotonic_time(), thread.run_us, procfile_sleeps(pid, tid)};
}

static struct watched_thread *add_thread(struct call_breakpoints *call_breakpoints,
                                         struct watched_process *process, int pid, int tid, size_t groups)
{
    struct watched_thread *thread = g_new(struct watched_thread, 1);
    uint64_t seed = sample_mix((uint64_t)tid, (uint64_t)g_get_monotonic_time());
    *thread = (struct watched_thread){.pid = pid,
                                      .rotation = rotation_start(groups, process->likeliest_group, seed)};
    if (tid != pid && process->legacy.groups == groups) {
        thread->rotation = process->legacy;
        process->legacy = (struct rotation){0};
    }
    g_hash_table_insert(call_breakpoints->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static bool has_children(struct call_breakpoints *call_breakpoints, int pid)
{
    const GPtrArray *members = proctree_members(call_breakpoints->tree);
    bool known = g_hash_table_size(call_breakpoints->parents) > 0;
    for (unsigned i = 0; !known && i < members->len; i++)
        g_hash_table_add(call_breakpoints->parents,
                         GINT_TO_POINTER(((struct member *)members->pdata[i])->row.parent));
    return g_hash_table_contains(call_breakpoints->parents, GINT_TO_POINTER(pid));
}

static enum breakpoint_state keep_group(struct call_breakpoints *call_breakpoints,
                                        const struct watched_process *process, struct watched_thread *thread,
                                        int tid)
{
    size_t first = thread->rotation.group * MACHINE_BREAKPOINTS;
    unsigned stops = tracer_stops(call_breakpoints->tracer);
    struct breakpoint_request request = {.pid = thread->pid,
                                         .tid = tid,
                                         .addresses = &g_array_index(process->addresses, uint64_t, first),
                                         .count = MIN(process->addresses->len - first, MACHINE_BREAKPOINTS),
                                         .runs_own_code = true,
                                         .has_children = has_children(call_breakpoints, thread->pid)};
    enum breakpoint_state state = breakpoints_keep(call_breakpoints->breakpoints, &request);
    rotation_discount(&thread->rotation, tracer_stops(call_breakpoints->tracer) - stops);
    thread->rotation.is_void |= state == BREAKPOINT_UNAVAILABLE;
    thread->kept = true;
    return state;
}

enum breakpoint_state call_breakpoints_keep(struct call_breakpoints *call_breakpoints, int pid, int tid)
{
    struct watched_process *process = find_process(call_breakpoints, pid);
    size_t groups = (process->addresses->len + MACHINE_BREAKPOINTS - 1) / MACHINE_BREAKPOINTS;
    if (groups == 0)
        return BREAKPOINT_NEEDLESS;
    if (process->untold_hit) {
        process->untold_hit = false;
        return BREAKPOINT_HIT;
    }
    struct watched_thread *thread = g_hash_table_lookup(call_breakpoints->threads, GINT_TO_POINTER(tid));
    bool is_new = !thread || thread->rotation.groups != groups;
    if (is_new)
        thread = add_thread(call_breakpoints, process, pid, tid, groups);
    size_t watched = thread->rotation.group;
    bool awake;
    bool woke = !is_new && rotation_update(&thread->rotation, read_thread(pid, tid, &awake));
    enum breakpoint_state state = keep_group(call_breakpoints, process, thread, tid);
    if (is_new || woke) {
        thread->rotation.began = read_thread(pid, tid, &awake);
        thread->rotation.began.sleeps += awake;
    }
    if (state == BREAKPOINT_HIT)
        process->likeliest_group = watched;
    int64_t now_us = g_get_monotonic_time();
    bool unfinished =
        rotation_is_unfinished(&thread->rotation, now_us) || rotation_is_unfinished(&process->legacy, now_us);
    return state == BREAKPOINT_ARMED && unfinished ? BREAKPOINT_TAKING_TURNS : state;
}

void call_breakpoints_discount(struct call_breakpoints *call_breakpoints, int tid, unsigned stops)
{
    struct watched_thread *thread = g_hash_table_lookup(call_breakpoints->threads, GINT_TO_POINTER(tid));
    if (thread)
        rotation_discount(&thread->rotation, stops);
}

/* A program may start a thread for each step, which sends its message and ends. */
static gboolean retire_unless_kept(void *key, void *value, void *context)
{
    struct call_breakpoints *call_breakpoints = context;
    struct watched_thread *thread = value;
    struct thread_sample sample = {.tid = GPOINTER_TO_INT(key)};
    struct watched_process *process = find_process(call_breakpoints, thread->pid);
    if (thread->kept) {
        thread->kept = false;
        return FALSE;
    }
    if (!process || procfile_thread(thread->pid, &sample))
        return TRUE;
    if (breakpoints_check(call_breakpoints->breakpoints, sample.tid) == BREAKPOINT_HIT) {
        process->untold_hit = true;
        process->likeliest_group = thread->rotation.group;
    } else {
        process->legacy = thread->rotation;
        rotation_hand_down(&process->legacy, g_get_monotonic_time());
    }
    return TRUE;
}

static gboolean process_is_gone(void *pid, G_GNUC_UNUSED void *process, void *tree)
{
    return !proctree_find(tree, GPOINTER_TO_INT(pid));
}

void call_breakpoints_end_round(struct call_breakpoints *call_breakpoints)
{
    g_hash_table_remove_all(call_breakpoints->parents);
    g_hash_table_foreach_remove(call_breakpoints->threads, retire_unless_kept, call_breakpoints);
    g_hash_table_foreach_remove(call_breakpoints->processes, process_is_gone, (void *)call_breakpoints->tree);
}

static void forget_spell(G_GNUC_UNUSED void *pid, void *value, G_GNUC_UNUSED void *context)
{
    struct watched_process *process = value;
    process->legacy = (struct rotation){0};
    process->untold_hit = false;
}

void call_breakpoints_start_over(struct call_breakpoints *call_breakpoints)
{
    g_hash_table_remove_all(call_breakpoints->threads);
    g_hash_table_foreach(call_breakpoints->processes, forget_spell, NULL);
}
