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

TEST(only_a_gpu_that_the_main_line_may_be_waiting_for_counts)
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
