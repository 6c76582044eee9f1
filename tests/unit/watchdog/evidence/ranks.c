#include "tests/unit/unit.h"
#include "tests/unit/watchdog/evidence/fake_job.h"

#define LAUNCHER .pid = 10, .parent = 5, .role = ROLE_LAUNCHER

TEST(ranks_and_launches_come_and_go)
{
    static const struct fake_thread before[FAKE_THREADS] = {
        {SCRIPT}, {LAUNCHER}, {HELD_RANK(0)}, {HELD_RANK(1)}};
    static const struct {
        struct fake_thread after[FAKE_THREADS];
        unsigned listed;
        int live;
        bool changed, new_ranks, launch_ended, only_script;
    } cases[] = {
        {{{SCRIPT}, {LAUNCHER}, {HELD_RANK(0)}, {HELD_RANK(1)}}, 2, 2, false, false, false, false},
        {{{SCRIPT}, {LAUNCHER}, {HELD_RANK(0)}, {HELD_RANK(1)}, {CHILD_OF(1)}},
         2,
         2,
         false,
         false,
         false,
         false},
        {{{SCRIPT}, {LAUNCHER}, {HELD_RANK(0)}, {HELD_RANK(1)}, {HELD_RANK(2)}},
         3,
         3,
         true,
         true,
         false,
         false},
        {{{SCRIPT}, {LAUNCHER}, {HELD_RANK(0)}}, 2, 1, true, false, false, false},
        {{{SCRIPT}}, 2, 0, true, false, true, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct fake_job job = fake_job_start(before);
        fake_job_run(&job, 10);
        memcpy(job.threads, cases[i].after, sizeof job.threads);
        CU_ASSERT_EQUAL((fake_job_run(&job, 1) & REASONS(RANKS_CHANGED)) != 0, cases[i].changed);
        CU_ASSERT_EQUAL(job.summary->ranks->len, cases[i].listed);
        CU_ASSERT_EQUAL(summary_live_ranks(job.summary), cases[i].live);
        CU_ASSERT_EQUAL(job.summary->new_ranks, cases[i].new_ranks);
        CU_ASSERT_EQUAL(job.summary->launch_ended, cases[i].launch_ended);
        CU_ASSERT_EQUAL(job.summary->only_script, cases[i].only_script);
        fake_job_end(&job);
    }
}
