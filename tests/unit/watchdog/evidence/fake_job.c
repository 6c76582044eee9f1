#include "tests/unit/watchdog/evidence/fake_job.h"

#include "tests/unit/unit.h"
#include "watchdog/judge/policy.h"

#define LINE_BYTES 40

struct fake_job fake_job_start(const struct fake_thread threads[FAKE_THREADS])
{
    g_autoptr(Settings) settings = settings_new();
    struct policy policy = policy_of_settings(settings);
    struct fake_job job = {.activity = activity_new(policy_pace(&policy)),
                           .sample = {.now_us = SECOND_US,
                                      .processes = g_array_new(FALSE, TRUE, sizeof(struct process_sample)),
                                      .threads = g_array_new(FALSE, TRUE, sizeof(struct thread_sample))}};
    memcpy(job.threads, threads, sizeof job.threads);
    return job;
}

void fake_job_end(struct fake_job *job)
{
    activity_free(job->activity);
    g_array_unref(job->sample.processes);
    g_array_unref(job->sample.threads);
}

static void print(struct output_sample *output, enum fake_lines lines, int64_t now_us)
{
    output->bytes += lines ? LINE_BYTES : 0;
    output->library_lines += lines == LINES_OF_LIBRARY;
    output->novel_us = lines == LINES_NEW || lines == LINES_DECLARED ? now_us : output->novel_us;
    output->repeat_us = lines == LINES_REPEATED ? now_us : output->repeat_us;
    output->declared_us = lines == LINES_DECLARED ? now_us : output->declared_us;
}

void fake_job_sample(struct fake_job *job)
{
    struct sample *sample = &job->sample;
    sample->now_us += FAKE_ROUND_US;
    job->rounds++;
    g_array_set_size(sample->processes, 0);
    g_array_set_size(sample->threads, 0);
    for (const struct fake_thread *fake = job->threads; fake < job->threads + FAKE_THREADS && fake->pid;
         fake++) {
        int64_t acts = job->rounds / MAX(fake->period, 1);
        bool acts_now = job->rounds % MAX(fake->period, 1) == 0;
        if (fake == job->threads || fake->pid != fake[-1].pid) {
            struct process_sample first = {.pid = fake->pid,
                                           .parent = fake->parent,
                                           .role = fake->role,
                                           .launch = fake->role == ROLE_SCRIPT || fake->is_plain ? 0 : 10,
                                           .rank = fake->rank,
                                           .uses_collectives = fake->uses_collectives,
                                           .has_gpu = fake->has_gpu,
                                           .is_agent = fake->is_agent,
                                           .ignores_interrupts = fake->ignores_interrupts,
                                           .first_thread = sample->threads->len};
            g_array_append_val(sample->processes, first);
        }
        struct process_sample *process = sample_process(sample, sample->processes->len - 1);
        struct thread_sample thread = {.tid = fake->pid + 1000 * (int)process->thread_count,
                                       .state = fake->state                                 ? fake->state
                                                : fake->run_us == FAKE_ROUND_US && acts_now ? 'R'
                                                                                            : 'S',
                                       .run_us = acts * fake->run_us,
                                       .turns = acts * MAX(fake->turns, 1),
                                       .wait = fake->wait,
                                       .timer_us = fake->timer_us,
                                       .read = acts * fake->read,
                                       .written = acts * fake->written};
        g_array_append_val(sample->threads, thread);
        process->thread_count++;
        process->cpu_us += thread.run_us;
        process->children_cpu_us += acts * fake->children_cpu_us;
        process->children_faults += fake->children_cpu_us ? acts : 0;
        process->read += thread.read + acts * fake->children_read;
        process->written += thread.written + acts * fake->children_written;
        process->memory += acts * fake->memory;
        process->tcp_bytes += acts_now ? fake->tcp_bytes : 0;
        print(&sample->output, acts_now ? fake->lines : LINES_NONE, sample->now_us);
    }
}

static const struct fake_thread *find(const struct fake_job *job, int tid)
{
    for (unsigned i = 0; i < job->sample.threads->len; i++)
        if (g_array_index(job->sample.threads, struct thread_sample, i).tid == tid)
            return &job->threads[i];
    g_assert_not_reached();
}

static void inspect(G_GNUC_UNUSED void *job, G_GNUC_UNUSED struct sample *sample)
{
}

static struct stack_sample sample_stack(void *context, G_GNUC_UNUSED int pid, int tid)
{
    struct fake_job *job = context;
    const struct fake_thread *fake = find(job, tid);
    struct stack_sample stack = {.place = fake->place ? fake->place : PLACE_OWN_CODE,
                                 .return_address = 0x1000};
    g_strlcpy(stack.call, fake->call ? fake->call : "", sizeof stack.call);
    job->stack_samples++;
    return stack;
}

static enum breakpoint_state breakpoint(void *job, G_GNUC_UNUSED int pid, int tid, uint64_t address)
{
    const struct fake_thread *fake = find(job, tid);
    uint64_t *armed = &((struct fake_job *)job)->armed[fake - ((struct fake_job *)job)->threads];
    bool is_hit = *armed == BREAKPOINT_ON_POLLS ? fake->polls : fake->returns;
    *armed = is_hit ? BREAKPOINT_ON_MESSAGES : address;
    return fake->lacks_breakpoints ? BREAKPOINT_UNAVAILABLE : is_hit ? BREAKPOINT_HIT : BREAKPOINT_ARMED;
}

reason_set fake_job_run(struct fake_job *job, int rounds)
{
    reason_set reasons = 0;
    for (int round = 0; round < rounds; round++) {
        fake_job_sample(job);
        job->summary = activity_update(job->activity, &job->sample, false,
                                       &(struct probes){inspect, NULL, sample_stack, breakpoint, job});
        reasons |= job->summary->reasons;
    }
    return reasons;
}

void fake_job_assert(const struct fake_case *cases, size_t count)
{
    for (const struct fake_case *row = cases; row < cases + count; row++) {
        struct fake_job job = fake_job_start(row->threads);
        fake_job_run(&job, 240);
        reason_set reasons = fake_job_run(&job, 240) & ~REASONS(RECENT_WORK);
        g_autoptr(GString) actual = g_string_new(row->name);
        g_autofree char *expected = g_strconcat(row->name, *row->reasons ? " " : "", row->reasons, NULL);
        for (enum reason reason = 0; reason < REASON_COUNT; reason++)
            if (reasons & REASON_BIT(reason))
                g_string_append_printf(actual, " %s", rules_reason_name(reason));
        ASSERT_TEXT(actual->str, expected);
        fake_job_end(&job);
    }
}
