#include "tests/unit/unit.h"
#include "tests/unit/watchdog/evidence/fake_job.h"

TEST(stacks_are_sampled_only_as_far_as_a_round_needs)
{
    static const struct {
        struct fake_thread threads[FAKE_THREADS];
        int samples_a_round;
    } cases[] = {
        {{{HELD_RANK(0)}, {RANK(1), .written = 40, .lines = LINES_NEW}}, 0},
        {{{HELD_RANK(0)}, {RANK(1), .read = 4096}}, 0},
        {{{HELD_RANK(0)}, {HELD_RANK(1)}, {RANK(2), SPINS}}, 1},
        {{{RANK(0)}, {RANK(1)}}, 0},
        {{{HELD_RANK(0)}, {HELD_RANK(1)}}, 3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct fake_job job = fake_job_start(cases[i].threads);
        fake_job_run(&job, 10);
        job.stack_samples = 0;
        fake_job_run(&job, 10);
        CU_ASSERT_EQUAL(job.stack_samples, 10 * cases[i].samples_a_round);
        fake_job_end(&job);
    }
}
