#include "src/queue/plan.h"

#include "src/backends/names.h"
#include "src/base/duration.h"
#include "tests/unit/unit.h"

static void assert_waits(struct plan *plan, struct job job, const char *reason)
{
    CU_ASSERT_FALSE(plan_offer(plan, &job, 0));
    g_autofree char *explained = plan_explain(plan, &job, 0);
    ASSERT_TEXT(explained, reason);
}

TEST(every_waiting_job_has_its_reason)
{
    struct plan plan = {0};
    plan_reset(&plan, 8, 3);
    plan_add_running(&plan, (struct plan_entry){.id = 50, .submission = 50, .cores = 5});
    assert_waits(&plan, (struct job){.id = 1, .cores = 1, .held = true}, "held");
    assert_waits(&plan, (struct job){.id = 2, .cores = 1, .blocker = 1}, "runs after job 1");
    assert_waits(&plan, (struct job){.id = 3, .cores = 1, .not_before_us = 4 * SECOND_US}, "rerun in 4s");
    assert_waits(&plan, (struct job){.id = 4, .cores = 9}, "needs 9 cores; the queue has only 8 now");
    assert_waits(&plan, (struct job){.id = 51, .submission = 50, .array_limit = 1, .cores = 1},
                 "its array runs 1 at a time");
    CU_ASSERT_FALSE(plan_is_closed(&plan, backend_find(BACKEND_LOCAL)));
    assert_waits(&plan, (struct job){.id = 5, .cores = 4}, "needs 4 cores, 3 free");
    assert_waits(&plan, (struct job){.id = 6, .cores = 1}, "cores are kept for job 5");
    CU_ASSERT_EQUAL(plan.wake_us, 4 * SECOND_US);
    plan_clear(&plan);
}

TEST(a_small_job_fills_the_gap_while_the_large_one_must_wait_anyway)
{
    struct plan plan = {0};
    plan_reset(&plan, 8, 8);
    CU_ASSERT(plan_offer(&plan, &(struct job){.id = 1, .cores = 5}, 0));
    CU_ASSERT_FALSE(plan_offer(&plan, &(struct job){.id = 2, .cores = 8}, 0));
    CU_ASSERT(plan_offer(&plan, &(struct job){.id = 3, .cores = 2}, 0));
    CU_ASSERT_EQUAL(plan.available, 1);
    plan_clear(&plan);
}

enum {
    CORES = 16,
    JOBS = 300,
    LONGEST_RUN = 10,
};

struct simulated {
    struct job job;
    int ends; /* 0 until it starts */
};

static void simulate_tick(struct simulated *jobs, int tick, GRand *random)
{
    struct plan plan = {0};
    plan_reset(&plan, CORES, CORES);
    for (int i = 0; i < JOBS; i++) {
        if (jobs[i].ends > tick) {
            plan_add_running(&plan, plan_entry_of(&jobs[i].job));
            plan.available -= jobs[i].job.cores;
        }
    }
    CU_ASSERT(plan.available >= 0);
    for (int i = 0; i < JOBS; i++)
        if (!jobs[i].ends && plan_offer(&plan, &jobs[i].job, 0))
            jobs[i].ends = tick + g_rand_int_range(random, 1, LONGEST_RUN + 1);
    plan_clear(&plan);
}

TEST(once_the_jobs_ahead_have_ended_a_job_waits_for_one_more_run_at_most)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    for (int round = 0; round < 20; round++) {
        struct simulated jobs[JOBS] = {0};
        for (int i = 0; i < JOBS; i++)
            jobs[i].job =
                (struct job){.id = i + 1, .cores = g_rand_int_range(random, 1, i % 20 ? 3 : CORES + 1)};
        int first_waiting = 0;
        int ahead_end = 0;
        for (int tick = 0; first_waiting < JOBS; tick++) {
            simulate_tick(jobs, tick, random);
            for (; first_waiting < JOBS && jobs[first_waiting].ends; first_waiting++)
                ahead_end = MAX(ahead_end, jobs[first_waiting].ends);
            CU_ASSERT_FATAL(tick < ahead_end + LONGEST_RUN);
        }
    }
}

TEST(jobs_for_slurm_take_no_cores_and_have_a_limit_of_their_own)
{
    struct plan plan = {0};
    plan_reset(&plan, 2, 2);
    struct job job = {.backend = BACKEND_SLURM, .cores = 512};
    for (job.id = 1; job.id <= backend_find(BACKEND_SLURM)->most_at_once; job.id++)
        CU_ASSERT(plan_offer(&plan, &job, 0));
    CU_ASSERT(!plan_offer(&plan, &job, 0));
    g_autofree char *reason = plan_explain(&plan, &job, 0);
    ASSERT_TEXT(reason, "100 jobs are in Slurm already");
    CU_ASSERT(plan_offer(&plan, &(struct job){.id = 200, .cores = 2}, 0));
    plan_clear(&plan);
}
