#include "watchdog/evidence/counters.h"

#include "watchdog/evidence/thresholds.h"

enum origin {
    ORIGIN_NONE,
    ORIGIN_SIDE,
    ORIGIN_HEAVY_SIDE,
    ORIGIN_MAIN,
};

/* THREAD is NULL for what no live thread accounts for. */
static enum origin origin_of(const struct round *round, const struct process_sample *process,
                             const struct thread_sample *thread, bool heavy)
{
    if (!heavy && main_threads_is_background(round->main_threads, process))
        return ORIGIN_SIDE;
    if (thread && thread->tid == process->pid) {
        if (main_threads_include(round->main_threads, process))
            return ORIGIN_MAIN;
    } else if (heavy ? main_threads_has_workers(round->main_threads, process)
                     : !thread && main_threads_has_children(round->main_threads, process)) {
        return ORIGIN_MAIN;
    }
    bool is_service = thread && usage_of_thread(round->usage, thread->tid)->is_service;
    return heavy ? ORIGIN_HEAVY_SIDE : is_service ? ORIGIN_NONE : ORIGIN_SIDE;
}

static void note(const struct round *round, const struct process_sample *process,
                 const struct thread_sample *thread, enum reason kind, int64_t rate, bool heavy)
{
    if (round->summary->reasons & REASONS_MAIN_THREAD)
        return;
    enum origin origin = origin_of(round, process, thread, heavy);
    struct sign sign = main_threads_sign(round->main_threads, process, thread, kind, rate);
    if (origin == ORIGIN_MAIN)
        summary_note_work(round->summary, sign);
    else if (origin != ORIGIN_NONE)
        summary_note_side_activity(round->summary, sign, heavy);
}

static bool computes_above(const struct meter *meter, double share)
{
    return meter->amount > 0 && meter->average > share * SECOND_US;
}

static bool is_heavy(const struct meter *bytes)
{
    return bytes->average > HEAVY_BYTES_PER_SECOND;
}

void counters_note_computing(const struct round *round, const struct process_sample *process,
                             const struct thread_sample *thread)
{
    const struct thread_usage *used = usage_of_thread(round->usage, thread->tid);
    const struct meter *computing = &used->meters.computing;
    bool only_checks =
        thread->tid == process->pid && !used->running && !computes_above(computing, MAIN_THREAD_SHARE);
    if (computing->amount > 0 && !only_checks)
        note(round, process, thread, REASON_COMPUTING, computing->rate,
             computes_above(computing, HEAVY_SHARE));
}

static void add_writer(const struct round *round, const struct process_sample *process,
                       const struct thread_sample *thread, const struct meter *written)
{
    if (written->amount == 0)
        return;
    round->summary->written_by_live += thread ? written->amount : 0;
    enum origin origin = origin_of(round, process, thread, is_heavy(written));
    /* Whether these bytes are output or a file is known only later, so the sign carries its weight. */
    int64_t rate = origin == ORIGIN_HEAVY_SIDE ? MAX(written->rate, HEAVY_BYTES_PER_SECOND + 1)
                   : origin == ORIGIN_SIDE     ? MIN(written->rate, HEAVY_BYTES_PER_SECOND)
                                               : written->rate;
    struct sign sign = main_threads_sign(round->main_threads, process, thread, REASON_WRITE, rate);
    if (origin == ORIGIN_MAIN)
        sign_add_writers(&round->summary->writers,
                         &(struct writers){.main_bytes = written->amount, .main = sign});
    else if (origin != ORIGIN_NONE)
        sign_add_writers(&round->summary->writers,
                         &(struct writers){.side_bytes = written->amount, .side = sign});
}

static void assess_io(const struct round *round, const struct process_sample *process,
                      const struct thread_sample *thread, const struct meters *meters, bool only_heavy_reads)
{
    /* Each run of ps reads megabytes of /proc, so beside a main thread what short programs read is never
     * heavy. */
    bool is_monitor = usage_of_process(round->usage, process->pid)->starts_programs &&
                      is_heavy(&meters->read) && !main_threads_has_workers(round->main_threads, process);
    if (meters->read.amount > READ_TRICKLE && (!only_heavy_reads || is_heavy(&meters->read)))
        note(round, process, thread, REASON_READ, meters->read.rate, is_heavy(&meters->read) && !is_monitor);
    add_writer(round, process, thread, &meters->written);
}

static void assess_process(const struct round *round, const struct process_sample *process,
                           bool after_library_lines)
{
    const struct process_usage *used = usage_of_process(round->usage, process->pid);
    /* A filter copies the output, which is judged by its lines. But it may compress or sort it too. */
    bool does_own_io = process->role != ROLE_FILTER;
    bool only_heavy_reads = used->starts_programs || (after_library_lines && process->uses_collectives);
    for (unsigned i = 0; i < process->thread_count; i++) {
        const struct thread_sample *thread = sample_thread(round->sample, process, i);
        const struct thread_usage *thread_used = usage_of_thread(round->usage, thread->tid);
        if (!round_needs_stacks(process) && (does_own_io || thread_used->running))
            counters_note_computing(round, process, thread);
        if (does_own_io)
            assess_io(round, process, thread, &thread_used->meters, only_heavy_reads);
    }
    /* Starting programs is how a shell waits, so below a heavy share it is merely waking. */
    if (computes_above(&used->ended.computing, HEAVY_SHARE))
        note(round, process, NULL, REASON_COMPUTING, used->ended.computing.rate, true);
    if (does_own_io)
        assess_io(round, process, NULL, &used->ended, only_heavy_reads);
    if (used->made_mpi_calls)
        summary_note_work(round->summary,
                          main_threads_sign(round->main_threads, process, NULL, REASON_MPI_CALL, 0));
    if (used->memory.amount > 0)
        note(round, process, NULL, REASON_MEMORY, used->memory.rate, is_heavy(&used->memory));
    if (used->mapped.amount > 0 && does_own_io)
        note(round, process, NULL, REASON_WRITE, used->mapped.rate, is_heavy(&used->mapped));
}

/* What it burns once it has ranks is not the job's progress. */
static void assess_launcher(const struct round *round, const struct process_sample *process)
{
    for (unsigned i = 0; process->starting && i < process->thread_count; i++) {
        const struct thread_sample *thread = sample_thread(round->sample, process, i);
        if (usage_of_thread(round->usage, thread->tid)->running)
            summary_note_work(round->summary,
                              main_threads_sign(round->main_threads, process, thread, REASON_COMPUTING, 0));
    }
}

void counters_assess(const struct round *round, bool after_library_lines)
{
    round->summary->launch_ended = usage_launcher_ended(round->usage);
    for (unsigned i = 0; i < round->sample->processes->len; i++) {
        const struct process_sample *process = sample_process(round->sample, i);
        if (process->role == ROLE_LAUNCHER)
            assess_launcher(round, process);
        else
            assess_process(round, process, after_library_lines);
        round->summary->restarted |= usage_of_process(round->usage, process->pid)->restarted_ranks;
        /* A launch may fail between two samples. */
        round->summary->program_ended |= !main_threads_has_launch(round->main_threads) &&
                                         usage_of_process(round->usage, process->pid)->collected_writer;
    }
}

/* No counter tells which thread uses a socket, so here a rank's whole process counts as its main thread. */
void counters_assess_tcp(const struct round *round)
{
    struct summary *summary = round->summary;
    int64_t span_us = MAX(summary->now_us - summary->since_us, SECOND_US);
    struct sign busiest[2] = {0};
    int64_t rates[2] = {0};
    for (unsigned i = 0; i < round->sample->processes->len; i++) {
        const struct process_sample *process = sample_process(round->sample, i);
        if (process->tcp_bytes <= 0 || process->role == ROLE_LAUNCHER)
            continue;
        bool is_main = main_threads_include(round->main_threads, process);
        int64_t rate = (int64_t)((double)process->tcp_bytes * SECOND_US / (double)span_us);
        /* The keep-alives of NCCL's ranks would add up. */
        if (process->has_gpu && rate <= TCP_TRICKLE_PER_SECOND)
            continue;
        struct sign sign = main_threads_sign(round->main_threads, process, NULL, REASON_TCP, rate);
        sign_keep_larger(&busiest[is_main], &sign);
        rates[is_main] += rate;
    }
    if (rates[true] > TCP_TRICKLE_PER_SECOND)
        summary_note_work(summary, busiest[true]);
    if (rates[false] > TCP_TRICKLE_PER_SECOND)
        summary_note_side_activity(summary, busiest[false], busiest[false].amount > HEAVY_BYTES_PER_SECOND);
}
