#include "watchdog/evidence/usage.h"

#include "tests/unit/unit.h"
#include "tests/unit/watchdog/evidence/fake_job.h"

static void advance(struct fake_job *job, struct usage *usage, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        fake_job_sample(job);
        usage_update(usage, &job->sample);
    }
}

TEST(computing_is_time_spent_running_or_in_bursts)
{
    static const struct {
        struct fake_thread threads[FAKE_THREADS];
        bool running;
        int64_t computing_us;
    } cases[] = {
        {{{RANK(0), SPINS}}, true, FAKE_ROUND_US},
        {{{RANK(0), .state = 'R'}}, true, FAKE_ROUND_US},
        {{{RANK(0), .run_us = 250000, .turns = 100000}}, true, 250000},
        {{{RANK(0), .run_us = 31250, .turns = 10}}, false, 31250},
        {{{RANK(0), .run_us = 31250, .turns = 100}}, false, 0},
        {{{RANK(0)}}, false, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct fake_job job = fake_job_start(cases[i].threads);
        struct usage *usage = usage_new(60 * SECOND_US);
        advance(&job, usage, 10);
        CU_ASSERT_EQUAL(usage_of_thread(usage, 100)->running, cases[i].running);
        CU_ASSERT_EQUAL(usage_of_thread(usage, 100)->meters.computing.amount, cases[i].computing_us);
        usage_free(usage);
        fake_job_end(&job);
    }
}

TEST(a_program_that_is_seen_before_and_after_its_exec_has_not_grown)
{
    struct fake_job job = fake_job_start((struct fake_thread[FAKE_THREADS]){{SCRIPT, .memory = 2 << 20}});
    struct usage *usage = usage_new(60 * SECOND_US);
    for (int round = 1; round <= 3; round++) {
        advance(&job, usage, 1);
        CU_ASSERT_EQUAL(usage_of_process(usage, 5)->starts_programs, round < 3);
        CU_ASSERT_EQUAL(usage_of_process(usage, 5)->memory.amount, round < 3 ? 0 : 2 << 20);
    }
    usage_free(usage);
    fake_job_end(&job);
}

TEST(what_a_child_was_seen_to_write_is_not_counted_again_when_it_is_collected)
{
    struct fake_job job =
        fake_job_start((struct fake_thread[FAKE_THREADS]){{RANK(0)}, {CHILD_OF(0), .written = 100}});
    struct usage *usage = usage_new(60 * SECOND_US);
    advance(&job, usage, 10);
    job.threads[1].pid = 0;
    fake_job_sample(&job);
    sample_process(&job.sample, 0)->written = 1007;
    sample_process(&job.sample, 0)->children_faults = 1;
    usage_update(usage, &job.sample);
    CU_ASSERT_EQUAL(usage_of_process(usage, 100)->ended.written.amount, 7);
    usage_free(usage);
    fake_job_end(&job);
}

TEST(a_sleeper_that_has_just_woken_is_starved_only_if_it_stays_without_a_core)
{
    struct fake_job job = fake_job_start((struct fake_thread[FAKE_THREADS]){{SCRIPT}});
    struct usage *usage = usage_new(60 * SECOND_US);
    advance(&job, usage, 10);
    job.threads[0].state = 'R';
    advance(&job, usage, 1);
    CU_ASSERT_FALSE(usage_of_thread(usage, 5)->running);
    advance(&job, usage, 1);
    CU_ASSERT_TRUE(usage_of_thread(usage, 5)->running);
    usage_free(usage);
    fake_job_end(&job);
}

TEST(a_new_program_that_waited_for_a_core_runs_unless_it_has_fallen_asleep)
{
    for (const char *state = "RS"; *state; state++) {
        struct fake_job job = fake_job_start((struct fake_thread[FAKE_THREADS]){{RANK(0)}});
        struct usage *usage = usage_new(60 * SECOND_US);
        advance(&job, usage, 2);
        job.threads[1] = (struct fake_thread){CHILD_OF(0), .state = *state, .run_us = 500};
        fake_job_sample(&job);
        g_array_index(job.sample.threads, struct thread_sample, 1).queue_us = FAKE_ROUND_US;
        usage_update(usage, &job.sample);
        CU_ASSERT_EQUAL(usage_of_thread(usage, 200)->running, *state == 'R');
        usage_free(usage);
        fake_job_end(&job);
    }
}

TEST(a_child_whose_writes_show_a_sample_before_its_end_is_a_collected_writer)
{
    struct fake_job job = fake_job_start((struct fake_thread[FAKE_THREADS]){{SCRIPT}});
    struct usage *usage = usage_new(60 * SECOND_US);
    for (int round = 0; round < 4; round++) {
        fake_job_sample(&job);
        sample_process(&job.sample, 0)->written = 63;
        sample_process(&job.sample, 0)->children_faults = round;
        usage_update(usage, &job.sample);
        CU_ASSERT_EQUAL(usage_of_process(usage, 5)->collected_writer, round == 1);
    }
    usage_free(usage);
    fake_job_end(&job);
}
