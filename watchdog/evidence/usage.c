#include "watchdog/evidence/usage.h"

#include "watchdog/evidence/thresholds.h"

#define HEAVY_CPU (HEAVY_SHARE * SECOND_US)

struct thread_record {
    struct thread_usage usage;
    struct thread_sample last;
    int pid;
    int64_t seen_us;
};

struct process_record {
    struct process_usage usage;
    struct process_sample last;
    int64_t most_memory;
    int samples; /* up to two */
    /* Its totals less its live threads'. They are read at different instants, so these may be negative. */
    int64_t ended_cpu_us;
    int64_t ended_read;
    int64_t ended_written;
    int64_t written_by_seen_children; /* which the kernel adds to its own once it collects them */
    bool wrote_before_collecting;
};

struct usage {
    GHashTable *threads;
    GHashTable *processes;
    int64_t now_us;
    int64_t elapsed_us;
    int64_t average_us;
    bool launcher_ended;
};

struct usage *usage_new(int64_t window_us)
{
    struct usage *usage = g_new0(struct usage, 1);
    usage->average_us = MAX(window_us, SHORTEST_AVERAGE_US);
    usage->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    usage->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return usage;
}

void usage_free(struct usage *usage)
{
    g_hash_table_unref(usage->threads);
    g_hash_table_unref(usage->processes);
    g_free(usage);
}

static struct process_record *find_process(const struct usage *usage, int pid)
{
    return g_hash_table_lookup(usage->processes, GINT_TO_POINTER(pid));
}

static double share_of(const struct usage *usage, int64_t spent_us)
{
    return CLAMP((double)spent_us / (double)usage->elapsed_us, 0, 1);
}

static void smooth(const struct usage *usage, double *average, double share)
{
    *average += (share - *average) * MIN(1.0, (double)usage->elapsed_us / RUNNING_AVERAGE_US);
}

/* The average stops at twice HEAVY, so that it forgets heavy work within a window. */
static void measure(const struct usage *usage, struct meter *meter, int64_t amount, double heavy)
{
    meter->amount = MAX(amount, 0);
    double gain = (double)meter->amount * SECOND_US - meter->average * (double)usage->elapsed_us;
    meter->average =
        MIN(meter->average + gain / (double)MAX(usage->average_us, usage->elapsed_us), 2 * heavy);
    if (amount <= 0)
        return;
    int64_t span_us = meter->last_us ? usage->now_us - meter->last_us : usage->elapsed_us;
    meter->rate = (int64_t)((double)amount * SECOND_US / (double)MAX(span_us, 1));
    meter->last_us = usage->now_us;
}

static void update_thread(struct usage *usage, struct process_record *process, int pid,
                          const struct thread_sample *now)
{
    struct thread_record *thread = g_hash_table_lookup(usage->threads, GINT_TO_POINTER(now->tid));
    bool is_new = !thread || thread->pid != pid || now->run_us < thread->last.run_us;
    if (is_new) {
        thread = g_new0(struct thread_record, 1);
        thread->pid = pid;
        g_hash_table_insert(usage->threads, GINT_TO_POINTER(now->tid), thread);
    }
    const struct thread_sample *last = &thread->last;
    struct thread_usage *used = &thread->usage;
    int64_t run_us = now->run_us - last->run_us;
    double cpu = share_of(usage, run_us);
    /* The kernel counts a wait only when it ends, so a thread that got no core all round shows nothing. One
     * that was asleep when the round began may have woken just now. */
    bool starved = now->state == 'R' && last->state == 'R' && run_us == 0;
    /* A program that waited for a core only to start and fall asleep has wanted none since. */
    bool only_started = is_new && now->state == 'S' && cpu < MAIN_THREAD_SHARE;
    double queue = starved ? 1 : only_started ? 0 : share_of(usage, now->queue_us - last->queue_us);
    smooth(usage, &used->cpu, cpu);
    smooth(usage, &used->queue, queue);
    used->ran = run_us > 0 || now->state == 'R';
    used->running = cpu + queue > RUNNING_SHARE && used->cpu + used->queue > RUNNING_SHARE;
    used->stays_uninterruptible = now->state == 'D' && last->state == 'D';
    bool in_bursts = run_us > BURST_US * MAX(now->turns - last->turns, 1);
    double computing = used->running ? MIN(cpu + queue, 1) : in_bursts ? cpu : 0;
    measure(usage, &used->meters.computing, (int64_t)(computing * (double)usage->elapsed_us), HEAVY_CPU);
    measure(usage, &used->meters.read, now->read - last->read, HEAVY_BYTES_PER_SECOND);
    measure(usage, &used->meters.written, now->written - last->written, HEAVY_BYTES_PER_SECOND);
    process->ended_cpu_us -= run_us;
    process->ended_read -= used->meters.read.amount;
    process->ended_written -= used->meters.written.amount;
    thread->last = *now;
    thread->seen_us = usage->now_us;
}

/* Leaves the BALANCE alone while it is within the ROUNDING. */
static int64_t take_surplus(int64_t *balance, int64_t rounding)
{
    int64_t surplus = *balance > rounding ? *balance : 0;
    *balance -= surplus;
    return surplus;
}

static void update_ended(const struct usage *usage, struct process_record *process, bool collected)
{
    struct process_usage *used = &process->usage;
    int64_t cpu_us = take_surplus(&process->ended_cpu_us, 2 * TICK_US);
    measure(usage, &used->ended.computing, cpu_us, HEAVY_CPU);
    smooth(usage, &used->ended_cpu, share_of(usage, cpu_us));
    measure(usage, &used->ended.read, take_surplus(&process->ended_read, 0), HEAVY_BYTES_PER_SECOND);
    struct meter *written = &used->ended.written;
    measure(usage, written, take_surplus(&process->ended_written, 0), HEAVY_BYTES_PER_SECOND);
    /* The two counters are read one after the other, so a child's writes may show a sample before its end. */
    used->collected_writer = collected && (written->amount > 0 || process->wrote_before_collecting);
    process->wrote_before_collecting = !collected && written->amount > 0;
    /* They stay in the average, since a series of short programs may be heavy when none of them is. */
    int64_t counted_before = collected ? MIN(written->amount, process->written_by_seen_children) : 0;
    written->amount -= counted_before;
    process->written_by_seen_children -= counted_before;
}

static void update_process(struct usage *usage, const struct sample *sample, const struct process_sample *now)
{
    struct process_record *process = find_process(usage, now->pid);
    bool is_new = !process || process->last.start != now->start;
    if (is_new) {
        process = g_new0(struct process_record, 1);
        g_hash_table_insert(usage->processes, GINT_TO_POINTER(now->pid), process);
    }
    const struct process_sample *last = &process->last;
    struct process_usage *used = &process->usage;
    process->ended_cpu_us += now->cpu_us - last->cpu_us + now->children_cpu_us - last->children_cpu_us;
    process->ended_read += now->read - last->read;
    process->ended_written += now->written - last->written;
    for (unsigned i = 0; i < now->thread_count; i++)
        update_thread(usage, process, now->pid, sample_thread(sample, now, i));
    bool collected = now->children_faults != last->children_faults;
    /* It may have been first seen between its fork and its exec. */
    bool is_starting = process->samples < 2;
    process->samples = MIN(process->samples + 1, 2);
    used->made_mpi_calls = now->recorded_changes != last->recorded_changes;
    used->restarted_ranks = last->is_agent && last->launch != last->pid && now->launch != last->launch;
    used->starts_programs = is_starting || collected;
    update_ended(usage, process, collected);
    int64_t growth = is_starting ? 0 : now->memory - process->most_memory;
    if (is_starting || ABS(growth) > MEMORY_GROWTH)
        process->most_memory = now->memory;
    int64_t paged = is_starting ? 0 : (now->major_faults - last->major_faults) * BYTES_FOR_A_FAULT;
    measure(usage, &used->memory, (growth > MEMORY_GROWTH ? growth : 0) + paged, HEAVY_BYTES_PER_SECOND);
    int64_t mapped = is_new || now->written != last->written ? 0 : now->dirtied - last->dirtied;
    measure(usage, &used->mapped, mapped > DIRTIED_TRICKLE ? mapped : 0, HEAVY_BYTES_PER_SECOND);
    process->last = *now;
}

/* A series of short threads may be heavy when none of them is. */
static gboolean retire_thread(G_GNUC_UNUSED void *tid, void *value, void *context)
{
    const struct thread_record *thread = value;
    const struct usage *usage = context;
    struct process_record *process =
        thread->seen_us == usage->now_us ? NULL : find_process(usage, thread->pid);
    if (process) {
        process->usage.ended.computing.average += thread->usage.meters.computing.average;
        process->usage.ended.read.average += thread->usage.meters.read.average;
        process->usage.ended.written.average += thread->usage.meters.written.average;
    }
    return thread->seen_us != usage->now_us;
}

static void retire_processes(struct usage *usage, const struct sample *sample)
{
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < sample->processes->len; i++)
        g_hash_table_add(live, GINT_TO_POINTER(sample_process(sample, i)->pid));
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, usage->processes);
    for (void *pid, *value; g_hash_table_iter_next(&processes, &pid, &value);) {
        if (g_hash_table_contains(live, pid))
            continue;
        const struct process_record *process = value;
        struct process_record *ancestor = find_process(usage, process->last.parent);
        bool is_scripts = !ancestor || (!ancestor->last.launch && ancestor->last.role != ROLE_LAUNCHER);
        usage->launcher_ended |= process->last.role == ROLE_LAUNCHER && is_scripts;
        for (unsigned steps = g_hash_table_size(usage->processes);
             ancestor && steps > 0 && !g_hash_table_contains(live, GINT_TO_POINTER(ancestor->last.pid));
             steps--)
            ancestor = find_process(usage, ancestor->last.parent);
        if (ancestor && g_hash_table_contains(live, GINT_TO_POINTER(ancestor->last.pid)))
            ancestor->written_by_seen_children += process->last.written + process->written_by_seen_children;
        g_ptr_array_add(ended, pid);
    }
    for (unsigned i = 0; i < ended->len; i++)
        g_hash_table_remove(usage->processes, ended->pdata[i]);
}

void usage_update(struct usage *usage, const struct sample *sample)
{
    usage->elapsed_us = usage->now_us ? MAX(sample->now_us - usage->now_us, 1) : RUNNING_AVERAGE_US;
    usage->now_us = sample->now_us;
    usage->launcher_ended = false;
    retire_processes(usage, sample);
    for (unsigned i = 0; i < sample->processes->len; i++)
        update_process(usage, sample, sample_process(sample, i));
    g_hash_table_foreach_remove(usage->threads, retire_thread, usage);
}

struct thread_usage *usage_of_thread(const struct usage *usage, int tid)
{
    return &((struct thread_record *)g_hash_table_lookup(usage->threads, GINT_TO_POINTER(tid)))->usage;
}

const struct process_usage *usage_of_process(const struct usage *usage, int pid)
{
    return &find_process(usage, pid)->usage;
}

bool usage_launcher_ended(const struct usage *usage)
{
    return usage->launcher_ended;
}
