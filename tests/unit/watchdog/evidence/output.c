#include "tests/unit/unit.h"
#include "tests/unit/watchdog/evidence/fake_job.h"

#define PRINTS(kind) .written = 40, .lines = LINES_##kind

TEST(lines_and_writes_count_by_who_wrote_them)
{
    static const struct fake_case cases[] = {
        {"a rank prints:", {{RANK(0), PRINTS(NEW)}}, "output"},
        {"a rank repeats itself:", {{RANK(0), PRINTS(REPEATED)}}, "repeated-lines"},
        {"a heartbeat:", {{HELD_RANK(0)}, {THREAD_OF(0), PRINTS(NEW), .period = 20}}, "side-activity"},
        {"a heartbeat that is declared progress:",
         {{HELD_RANK(0)}, {THREAD_OF(0), PRINTS(DECLARED)}},
         "output"},
        {"a heartbeat that repeats itself:",
         {{HELD_RANK(0)}, {THREAD_OF(0), PRINTS(REPEATED)}},
         "repeated-lines"},
        {"a monitor's programs print:",
         {{SCRIPT, .children_cpu_us = 1000, .children_written = 40, .lines = LINES_NEW, .period = 4},
          {HELD_RANK(0)}},
         "side-activity"},
        {"nobody in sight prints:", {{HELD_RANK(0), .lines = LINES_NEW, .period = 20}}, "output"},
        {"a rank writes a file:", {{RANK(0), .written = 3, .period = 20}}, "write"},
        {"a rank writes a file and repeats a line:",
         {{RANK(0), .written = 43, .lines = LINES_REPEATED}},
         "write repeated-lines"},
        {"a thread writes a log:",
         {{HELD_RANK(0)}, {THREAD_OF(0), .written = 100, .period = 20}},
         "side-activity"},
        {"a thread writes a checkpoint:",
         {{HELD_RANK(0)}, {THREAD_OF(0), .written = 1 << 20}},
         "heavy-side-activity"},
        {"MPI complains:", {{HELD_RANK(0), .written = 300, .lines = LINES_OF_LIBRARY}}, ""},
    };
    fake_job_assert(cases, G_N_ELEMENTS(cases));
}
