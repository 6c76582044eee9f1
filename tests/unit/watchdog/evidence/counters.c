#include "tests/unit/unit.h"
#include "tests/unit/watchdog/evidence/fake_job.h"

#define KIB INT64_C(1024)

TEST(computing_is_work_on_a_main_thread_or_when_it_is_heavy)
{
    static const struct fake_case cases[] = {
        {"a rank in bursts:", {{RANK(0), .run_us = 10000, SLEEPS(1)}}, "computing"},
        {"a rank that only checks:", {{RANK(0), .run_us = 2000, SLEEPS(1)}}, "nap"},
        {"a rank that wakes all the time:", {{RANK(0), .run_us = 40000, .turns = 500, SLEEPS(1)}}, "nap"},
        {"a light thread:", {{HELD_RANK(0)}, {THREAD_OF(0), .run_us = 5000, SLEEPS(1)}}, "side-activity"},
        {"a thread that only wakes:", {{HELD_RANK(0)}, {THREAD_OF(0), .run_us = 50, SLEEPS(1)}}, ""},
        {"a monitor's rare burst:", {{HELD_RANK(0)}, {THREAD_OF(0), SPINS, .period = 120}}, "side-activity"},
        {"a heavy thread:", {{HELD_RANK(0)}, {THREAD_OF(0), SPINS}}, "heavy-side-activity"},
        {"a worker:", {{RANK(0), .wait = WAIT_THREAD}, {THREAD_OF(0), SPINS}}, "computing"},
        {"a script that loops over sleep:",
         {{SCRIPT, .children_cpu_us = 2000, .children_read = 4 * KIB, SLEEPS(1)}},
         "nap"},
        {"a script of short programs:", {{SCRIPT, .children_cpu_us = 100000}}, "computing"},
        {"a launcher that spins:", {{.pid = 10, .role = ROLE_LAUNCHER, SPINS}, {HELD_RANK(0)}}, ""},
        {"a compressor:", {{.pid = 7, .role = ROLE_FILTER, SPINS}, {HELD_RANK(0)}}, "heavy-side-activity"},
    };
    fake_job_assert(cases, G_N_ELEMENTS(cases));
}

TEST(so_are_reading_memory_and_tcp)
{
    static const struct fake_case cases[] = {
        {"a rank reads:", {{RANK(0), .read = 512}}, "read"},
        {"a rank is woken through a pipe:", {{RANK(0), .read = 8}}, ""},
        {"a thread reads:", {{HELD_RANK(0)}, {THREAD_OF(0), .read = 4 * KIB}}, "side-activity"},
        {"a thread reads heavily:",
         {{HELD_RANK(0)}, {THREAD_OF(0), .read = 512 * KIB}},
         "heavy-side-activity"},
        {"MPI's own thread reads:",
         {{HELD_RANK(0)}, {THREAD_OF(0), .read = KIB, .place = PLACE_SERVICE}},
         ""},
        {"a loop over ps:",
         {{SCRIPT, .children_cpu_us = 8000, .children_read = 2048 * KIB}, {HELD_RANK(0)}},
         "side-activity"},
        {"a loop over grep alone:", {{SCRIPT, .children_cpu_us = 8000, .children_read = 2048 * KIB}}, "read"},
        {"tee reads:", {{.pid = 7, .role = ROLE_FILTER, .read = KIB, .written = KIB}, {HELD_RANK(0)}}, ""},
        {"a rank grows:", {{RANK(0), .memory = 100 * KIB}}, "memory"},
        {"a held rank leaks:", {{HELD_RANK(0), .memory = 10 * KIB}}, "side-activity"},
        {"keep-alives:", {{HELD_RANK(0), .tcp_bytes = 200}}, ""},
        {"a slow transfer:", {{HELD_RANK(0), .tcp_bytes = 8 * KIB}}, "tcp"},
        {"an uploader:", {{SCRIPT, .tcp_bytes = 8 * KIB}, {HELD_RANK(0)}}, "side-activity"},
    };
    fake_job_assert(cases, G_N_ELEMENTS(cases));
}
