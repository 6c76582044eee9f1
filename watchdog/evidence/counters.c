#include "watchdog/evidence/counters.h"

#include "src/base/duration.h"

#define WORK_SHARE 0.2
/* Loads are smoothed over about this long, so that one wake-up in a short round is not work. */
#define SMOOTHING_US SECOND_US
#define BURST_SHARE 0.01
#define BURST_US MILLISECOND_US
/* More than a monitor takes, and less than a rank gets of a core that 30 share. */
#define STEADY_SHARE 0.03
/* Over less, a clock tick's rounding would pass for work. */
#define SHORTEST_STEADINESS_US (2 * SECOND_US)
#define TICK_US (10 * MILLISECOND_US)
#define GROWTH (1024 * 1024)
/* Starting a program reads a few KiB, so a script that loops over `sleep` always reads a little. */
#define READ_BY_NEW_PROGRAMS_PER_SECOND (256 * 1024)
#define READ_TRICKLE 64
/* MPI may keep its shared memory in a file, where a poller dirties a page after each write-back. */
#define DIRTIED_TRICKLE (64 * 1024)
/* Printing an error costs more writes than its text: wake-ups, and a message to the launcher. */
#define WRITTEN_FOR_A_NOISE_LINE 1024
/* How far apart a write and the output that explains it may be seen. */
#define OUTPUT_LAG_US (300 * MILLISECOND_US)

struct thread_counters {
    struct load load;
    double steady_load;
    int state;
    int64_t run_us;
    int64_t queue_us;
    int64_t turns;
    int64_t seen_us;
};

struct process_counters {
    struct process_sample last;
    int64_t most_memory;
    double short_lived_load; /* of threads and children that came and went */
    double steady_short_lived_load;
    int64_t seen_us;
};

struct counters {
    GHashTable *threads;
    GHashTable *processes;
    int64_t now_us;
    int64_t elapsed_us;
    int64_t steadiness_us;
    struct output_sample output;
    int64_t written; /* by all counted processes; a collected child's bytes move to its parent */
    int64_t ever_written;
    int64_t unexplained;
    int64_t unexplained_us;
    int64_t credit;
    int64_t credit_us;
};

struct counters *counters_new(int64_t window_us)
{
    struct counters *counters = g_new0(struct counters, 1);
    counters->steadiness_us = MAX(window_us, SHORTEST_STEADINESS_US);
    counters->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    counters->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return counters;
}

void counters_free(struct counters *counters)
{
    g_hash_table_unref(counters->threads);
    g_hash_table_unref(counters->processes);
    g_free(counters);
}

static double share_of(const struct counters *counters, int64_t spent_us)
{
    return (double)MAX(spent_us, 0) / (double)counters->elapsed_us;
}

static void smooth(const struct counters *counters, double *average, double share)
{
    *average += (share - *average) * MIN(1.0, (double)counters->elapsed_us / SMOOTHING_US);
}

/* The cap makes it forget heavy work within a window. */
static bool is_steady(const struct counters *counters, double *average, int64_t spent_us)
{
    *average += ((double)spent_us - *average * (double)counters->elapsed_us) /
                (double)MAX(counters->steadiness_us, counters->elapsed_us);
    *average = MIN(*average, 2 * STEADY_SHARE);
    return *average > STEADY_SHARE;
}

/* Returns the thread's CPU time in this round, or 0 for a new one, which may prove short-lived. */
static int64_t update_thread(struct counters *counters, const struct thread_sample *sample, bool *busy)
{
    struct thread_counters *thread = g_hash_table_lookup(counters->threads, GINT_TO_POINTER(sample->tid));
    bool is_new = !thread || sample->run_us < thread->run_us;
    if (is_new) {
        thread = g_new0(struct thread_counters, 1);
        g_hash_table_insert(counters->threads, GINT_TO_POINTER(sample->tid), thread);
    }
    struct load *load = &thread->load;
    int64_t run_us = sample->run_us - thread->run_us;
    double cpu = MIN(share_of(counters, run_us), 1.0);
    double queue = MIN(share_of(counters, sample->queue_us - thread->queue_us), 1.0);
    /* The kernel books a wait only when it ends, so a thread that got no core all round shows nothing. */
    if (sample->state == 'R' && run_us == 0 && !is_new)
        queue = 1;
    smooth(counters, &load->cpu, cpu);
    smooth(counters, &load->queue, queue);
    load->ran = run_us > 0 || sample->state == 'R';
    load->busy = cpu + queue > WORK_SHARE && load->cpu + load->queue > WORK_SHARE;
    load->stays_uninterruptible = sample->state == 'D' && thread->state == 'D';
    load->in_bursts = !is_new && sample->turns && load->cpu > BURST_SHARE &&
                      run_us > BURST_US * MAX(sample->turns - thread->turns, 1);
    load->steady =
        !is_new && is_steady(counters, &thread->steady_load, run_us + sample->queue_us - thread->queue_us);
    thread->turns = sample->turns;
    thread->state = sample->state;
    thread->run_us = sample->run_us;
    thread->queue_us = sample->queue_us;
    thread->seen_us = counters->now_us;
    *busy |= load->busy;
    return is_new ? 0 : run_us;
}

static bool has_read(const struct counters *counters, const struct process_sample *last,
                     const struct process_sample *now)
{
    int64_t read = now->read - last->read;
    if (last->pid == now->pid && now->children_faults == last->children_faults)
        return read > READ_TRICKLE;
    return read > READ_BY_NEW_PROGRAMS_PER_SECOND * MAX(counters->elapsed_us, SECOND_US) / SECOND_US;
}

static bool has_written_to_mapping(const struct process_sample *last, const struct process_sample *now)
{
    return last->pid && now->dirtied - last->dirtied > DIRTIED_TRICKLE && now->written == last->written;
}

/* Returns whether the process shows progress, its writes aside. */
static bool update_process(struct counters *counters, const struct sample *sample,
                           const struct process_sample *now, bool after_noise)
{
    struct process_counters *process = g_hash_table_lookup(counters->processes, GINT_TO_POINTER(now->pid));
    if (!process || process->last.start != now->start) {
        process = g_new0(struct process_counters, 1);
        process->most_memory = now->memory;
        g_hash_table_insert(counters->processes, GINT_TO_POINTER(now->pid), process);
    }
    const struct process_sample last = process->last;
    bool busy = false;
    int64_t short_lived_us = now->cpu_us - last.cpu_us + now->children_cpu_us - last.children_cpu_us;
    for (unsigned i = 0; i < now->thread_count; i++)
        short_lived_us -= update_thread(counters, sample_thread(sample, now, i), &busy);
    double short_lived = MIN(share_of(counters, short_lived_us), 1.0);
    /* Rounding to clock ticks errs both ways, and must cancel out. */
    smooth(counters, &process->short_lived_load,
           short_lived_us < 0 ? -share_of(counters, -short_lived_us) : short_lived);
    process->short_lived_load = MAX(process->short_lived_load, -WORK_SHARE);
    /* Their waits for a core are lost with them, so in a rank a far smaller share is work. */
    bool works_in_pieces = last.pid && now->uses_mpi &&
                           is_steady(counters, &process->steady_short_lived_load, short_lived_us) &&
                           short_lived_us > 2 * TICK_US;
    bool grew = now->memory > process->most_memory + GROWTH;
    if (grew || now->memory < process->most_memory - GROWTH)
        process->most_memory = now->memory;
    process->last = *now;
    process->seen_us = counters->now_us;
    if (now->role == ROLE_LAUNCHER)
        return busy && now->starting;
    if ((busy && !counters_need_looks(now)) || works_in_pieces ||
        (short_lived > WORK_SHARE && process->short_lived_load > WORK_SHARE))
        return true;
    if (now->role == ROLE_FILTER || after_noise)
        return grew;
    return grew || (last.pid && now->major_faults > last.major_faults) || has_read(counters, &last, now) ||
           has_written_to_mapping(&last, now);
}

/* The job's own output is judged by its lines, so only bytes that it does not explain count here. */
static bool has_written(struct counters *counters, const struct sample *sample)
{
    int64_t written = sample->written_elsewhere;
    for (unsigned i = 0; i < sample->processes->len; i++) {
        const struct process_sample *process = sample_process(sample, i);
        if (process->role == ROLE_SCRIPT || process->role == ROLE_RANK)
            written += process->written;
    }
    int64_t explained =
        sample->output.bytes - counters->output.bytes +
        (sample->output.noise_lines - counters->output.noise_lines) * WRITTEN_FOR_A_NOISE_LINE;
    /* A node tells of its writes some rounds after their output has come. */
    int64_t rounds = sample->spans_nodes ? 4 : 1;
    if (counters->now_us - counters->credit_us > rounds * MAX(OUTPUT_LAG_US, counters->elapsed_us))
        counters->credit = 0;
    if (explained > 0) {
        counters->credit = MIN(counters->credit + explained, rounds * explained);
        counters->credit_us = counters->now_us;
    }
    int64_t waiting = counters->unexplained - MIN(counters->unexplained, counters->credit);
    counters->credit -= counters->unexplained - waiting;
    int64_t fresh = MAX(written - counters->written, 0);
    int64_t fresh_explained = MIN(fresh, counters->credit);
    counters->credit -= fresh_explained;
    counters->written = written;
    counters->ever_written += fresh;
    counters->unexplained = waiting + fresh - fresh_explained;
    if (waiting == 0)
        counters->unexplained_us = counters->now_us;
    enum {
        MORE_THAN_PIPES_HOLD = 4 * 1024 * 1024
    };
    bool shown = counters->unexplained > MORE_THAN_PIPES_HOLD ||
                 (waiting > 0 && counters->now_us - counters->unexplained_us >= OUTPUT_LAG_US);
    if (shown) {
        counters->unexplained = counters->unexplained > MORE_THAN_PIPES_HOLD ? 0 : fresh - fresh_explained;
        counters->unexplained_us = counters->now_us;
    }
    return shown;
}

static gboolean thread_is_gone(G_GNUC_UNUSED void *tid, void *thread, void *counters)
{
    return ((struct thread_counters *)thread)->seen_us != ((struct counters *)counters)->now_us;
}

static gboolean process_is_gone(G_GNUC_UNUSED void *pid, void *process, void *counters)
{
    return ((struct process_counters *)process)->seen_us != ((struct counters *)counters)->now_us;
}

bool counters_update(struct counters *counters, const struct sample *sample)
{
    counters->elapsed_us = counters->now_us ? MAX(sample->now_us - counters->now_us, 1) : SMOOTHING_US;
    counters->now_us = sample->now_us;
    bool progress = has_written(counters, sample) && !sample->is_part;
    bool after_noise = sample->output.noise_lines > counters->output.noise_lines;
    for (unsigned i = 0; i < sample->processes->len; i++)
        progress |= update_process(counters, sample, sample_process(sample, i), after_noise);
    counters->output = sample->output;
    g_hash_table_foreach_remove(counters->threads, thread_is_gone, counters);
    g_hash_table_foreach_remove(counters->processes, process_is_gone, counters);
    return progress;
}

const struct load *counters_load(const struct counters *counters, int tid)
{
    const struct thread_counters *thread = g_hash_table_lookup(counters->threads, GINT_TO_POINTER(tid));
    return &thread->load;
}

double counters_short_lived(const struct counters *counters, int pid)
{
    const struct process_counters *process = g_hash_table_lookup(counters->processes, GINT_TO_POINTER(pid));
    return process->short_lived_load > STEADY_SHARE ? process->short_lived_load : 0;
}

int64_t counters_written(const struct counters *counters)
{
    return counters->ever_written;
}
