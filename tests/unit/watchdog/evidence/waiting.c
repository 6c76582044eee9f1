#include "tests/unit/unit.h"
#include "tests/unit/watchdog/evidence/fake_job.h"

#define PLAIN(number, above) .pid = (number), .parent = (above), .role = ROLE_RANK, .is_plain = true

TEST(what_a_sleeper_waits_for)
{
    static const struct fake_case cases[] = {
        {"a lock:", {{RANK(0), .wait = WAIT_STORAGE}}, "storage"},
        {"a disk:", {{RANK(0), .state = 'D'}}, "storage"},
        {"a licence:", {{RANK(0), .wait = WAIT_PEER}}, "peer"},
        {"input:", {{RANK(0), .wait = WAIT_INPUT}}, "input"},
        {"another MPI job:", {{RANK(0), SPINS, .place = PLACE_MPI, .call = "MPI_Comm_accept"}}, "peer"},
        {"MPI's own listener:", {{RANK(0)}, {THREAD_OF(0), .wait = WAIT_PEER, .place = PLACE_SERVICE}}, ""},
        {"a monitor's server:", {{SCRIPT, .wait = WAIT_PEER}, {HELD_RANK(0)}}, ""},
        {"a timer:", {{RANK(0), SLEEPS(900)}}, "nap held-with-thread"},
        {"a timer past --nap:", {{SCRIPT, SLEEPS(86400)}}, ""},
        {"a signal that keeps coming:", {{RANK(0), .run_us = 50, .wait = WAIT_CHILD}}, "nap"},
        {"a timer inside MPI:",
         {{RANK(0), .run_us = 50, .timer_us = 100, .place = PLACE_MPI, .call = "MPI_Finalize"}},
         ""},
        {"the script's timer:", {{SCRIPT, SLEEPS(900)}}, "nap"},
        {"the script's timer beside a launch:", {{SCRIPT, SLEEPS(900)}, {HELD_RANK(0)}}, ""},
        {"a worker's timer:",
         {{RANK(0), .wait = WAIT_THREAD}, {THREAD_OF(0), .run_us = 50, SLEEPS(1)}},
         "nap"},
        {"a file that tail follows:", {{SCRIPT, .wait = WAIT_FILE_CHANGE}}, "nap"},
        {"a held worker, with a timeout:",
         {{RANK(0), .run_us = 50, .wait = WAIT_THREAD, .timer_us = SECOND_US},
          {THREAD_OF(0), SPINS, .place = PLACE_MPI, .call = "MPI_Recv"}},
         "held-with-thread"},
        {"a heartbeat's timer:", {{RANK(0)}, {THREAD_OF(0), .run_us = 50, SLEEPS(1)}}, ""},
        {"a held rank's thread's long timer:",
         {{HELD_RANK(0)}, {THREAD_OF(0), SLEEPS(300)}},
         "held-with-thread"},
    };
    fake_job_assert(cases, G_N_ELEMENTS(cases));
}

TEST(side_activity_is_work_when_the_main_thread_takes_part)
{
    static const struct fake_case cases[] = {
        {"a pool:",
         {{RANK(0), .run_us = 50, .wait = WAIT_THREAD},
          {THREAD_OF(0), .run_us = 50, .written = 100, SLEEPS(1)}},
         "side-work side-activity nap"},
        {"a logger:",
         {{RANK(0), .run_us = 50, SLEEPS(1)},
          {THREAD_OF(0), .run_us = 50, .written = 100, .wait = WAIT_THREAD}},
         "side-work side-activity nap"},
        {"a heartbeat beside a nap:",
         {{RANK(0), .run_us = 50, SLEEPS(1)}, {THREAD_OF(0), .run_us = 50, .written = 100, SLEEPS(1)}},
         "side-activity nap"},
        {"a heartbeat beside a wait:",
         {{RANK(0), .wait = WAIT_THREAD}, {THREAD_OF(0), .run_us = 50, .written = 100, SLEEPS(1)}},
         "side-activity nap"},
    };
    fake_job_assert(cases, G_N_ELEMENTS(cases));
}

TEST(only_a_gpu_that_a_main_thread_may_be_waiting_for_counts)
{
    static const struct fake_case cases[] = {
        {"a rank's:", {{RANK(0), SPINS, .has_gpu = true}}, "gpu held-with-gpu"},
        {"a held rank's:", {{HELD_RANK(0), .has_gpu = true}}, "held-with-gpu"},
        {"a helper's beside the launch:", {{SCRIPT, .has_gpu = true}, {HELD_RANK(0)}}, ""},
        {"a held rank's child's:", {{HELD_RANK(0)}, {CHILD_OF(0), .has_gpu = true}}, ""},
        {"a sleeping helper's:",
         {{PLAIN(5, 1), .wait = WAIT_CHILD}, {PLAIN(6, 5), .has_gpu = true, SLEEPS(86400)}},
         "held-with-gpu"},
        {"a program's below the script:",
         {{PLAIN(5, 1), .wait = WAIT_CHILD}, {PLAIN(6, 5), .has_gpu = true}},
         "gpu held-with-gpu"},
    };
    fake_job_assert(cases, G_N_ELEMENTS(cases));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are designated initialisers. */
#define IN_GLOO .wait = WAIT_THREAD, .place = PLACE_MPI, .call = "c10d::Work::wait"
#define ON_GPU SPINS, .has_gpu = true, .place = PLACE_MPI, .call = "cudaStreamSynchronize"
#define AGENT .pid = 10, .role = ROLE_LAUNCHER, .is_agent = true
/* NOLINTEND(bugprone-macro-parentheses) */

TEST(waits_outside_mpi)
{
    static const struct fake_case cases[] = {
        {"gloo:",
         {{RANK(0), IN_GLOO}, {THREAD_OF(0), .run_us = 50, .wait = WAIT_ANY_PEER, .place = PLACE_SERVICE}},
         ""},
        {"gloo, with a member outside the job:",
         {{RANK(0), IN_GLOO}, {THREAD_OF(0), .wait = WAIT_PEER, .place = PLACE_SERVICE}},
         "peer"},
        {"gloo that returns:", {{RANK(0), IN_GLOO, .returns = true}}, "other-call"},
        {"gloo that wakes, without breakpoints:",
         {{RANK(0), IN_GLOO, .run_us = 50, .lacks_breakpoints = true}},
         "unseen-breakpoint"},
        {"gloo that sleeps, without breakpoints:", {{RANK(0), IN_GLOO, .lacks_breakpoints = true}}, ""},
        {"a GPU, beside a proxy thread:",
         {{RANK(0), ON_GPU}, {THREAD_OF(0), SPINS, .place = PLACE_SERVICE}},
         "held-with-gpu gpu-wait"},
        {"a GPU, with keep-alives:",
         {{RANK(0), ON_GPU, .tcp_bytes = 1500}, {RANK(1), ON_GPU, .tcp_bytes = 1500}},
         "held-with-gpu gpu-wait"},
        {"a GPU, with data:", {{RANK(0), ON_GPU, .tcp_bytes = 3000}}, "tcp"},
        {"a side thread's GPU:", {{HELD_RANK(0)}, {THREAD_OF(0), ON_GPU}}, "held-with-thread gpu-wait"},
        {"an agent without workers:", {{AGENT}}, "rendezvous"},
        {"an agent with a worker:", {{AGENT, .wait = WAIT_ANY_PEER}, {RANK(0), IN_GLOO}}, ""},
    };
    fake_job_assert(cases, G_N_ELEMENTS(cases));
}

TEST(gloo_holds_only_a_rank_that_a_launcher_has_started)
{
    static const struct {
        struct fake_thread threads[FAKE_THREADS];
        enum rank_status status;
    } cases[] = {{{{RANK(0), IN_GLOO}}, RANK_HELD},
                 {{{PLAIN(100, 1), IN_GLOO}}, RANK_ASLEEP},
                 {{{RANK(0), .wait = WAIT_CHILD}, {CHILD_OF(0), IN_GLOO}}, RANK_ASLEEP},
                 {{{PLAIN(100, 1), ON_GPU}}, RANK_HELD}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct fake_job job = fake_job_start(cases[i].threads);
        fake_job_run(&job, 20);
        CU_ASSERT_EQUAL(summary_rank(job.summary, 0)->status, cases[i].status);
        fake_job_end(&job);
    }
}
