#include "tests/unit/unit.h"
#include "tests/unit/watchdog/evidence/fake_job.h"

TEST(a_thread_that_spins_is_judged_by_its_stack_and_its_breakpoint)
{
    static const struct fake_case cases[] = {
        {"in its own code:", {{RANK(0), SPINS}}, "computing"},
        {"in one call:", {{HELD_RANK(0)}}, ""},
        {"in a call that returns:", {{HELD_RANK(0), .returns = true}}, "mpi-call"},
        {"without a breakpoint:", {{HELD_RANK(0), .lacks_breakpoints = true}}, "unseen-breakpoint"},
        {"without ptrace:", {{RANK(0), SPINS, .place = PLACE_DENIED}}, "unseen-ptrace"},
        {"asleep without ptrace:", {{RANK(0), .place = PLACE_DENIED}}, ""},
        {"polling:", {{RANK(0), SPINS, .place = PLACE_MPI, .call = "MPI_Test"}}, ""},
        {"polling and sending:",
         {{RANK(0), SPINS, .place = PLACE_MPI, .call = "MPI_Test", .returns = true}},
         "mpi-call"},
        {"napping and sending:", {{RANK(0), .run_us = 50, SLEEPS(1), .returns = true}}, "mpi-call"},
        {"napping unwatched:",
         {{RANK(0), .run_us = 50, SLEEPS(1), .lacks_breakpoints = true}},
         "nap unseen-calls"},
        {"an idle OpenMP thread:", {{HELD_RANK(0)}, {THREAD_OF(0), SPINS, .place = PLACE_OPENMP}}, ""},
        {"MPI's progress thread:", {{HELD_RANK(0)}, {THREAD_OF(0), SPINS, .place = PLACE_SERVICE}}, ""},
    };
    fake_job_assert(cases, G_N_ELEMENTS(cases));
}
