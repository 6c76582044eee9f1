#include "tests/unit/unit.h"
#include "tests/unit/watchdog/evidence/fake_job.h"

#define READS .read = 4096
#define BELOW_SCRIPT .pid = 6, .parent = 5, .role = ROLE_SCRIPT
#define WRAPPER .pid = 50, .parent = 10, .role = ROLE_RANK, .wait = WAIT_CHILD
#define WRAPPED(number) .pid = (number), .parent = 50, .role = ROLE_RANK

TEST(the_same_reads_are_work_only_on_a_main_thread)
{
    static const struct fake_case cases[] = {
        {"a child that its rank waits for:", {{RANK(0), .wait = WAIT_CHILD}, {CHILD_OF(0), READS}}, "read"},
        {"a child of a rank that spins in MPI:", {{HELD_RANK(0)}, {CHILD_OF(0), READS}}, "side-activity"},
        {"a child of a rank that sleeps in MPI:",
         {{RANK(0), .place = PLACE_MPI, .call = "MPI_Recv"}, {CHILD_OF(0), READS}},
         "side-activity"},
        {"a rank behind a wrapper:", {{WRAPPER}, {WRAPPED(100), .uses_collectives = true, READS}}, "read"},
        {"a monitor behind the same wrapper:",
         {{WRAPPER}, {WRAPPED(60), READS}, {WRAPPED(100), .uses_collectives = true}},
         "side-activity"},
        {"the wrapper's next step:", {{WRAPPER}, {WRAPPED(60), READS}}, "read"},
        {"the script alone:", {{SCRIPT, READS}}, "read"},
        {"the script's background:",
         {{SCRIPT}, {BELOW_SCRIPT, .ignores_interrupts = true, READS}},
         "side-activity"},
        {"a script under nohup:",
         {{SCRIPT, .ignores_interrupts = true}, {BELOW_SCRIPT, .ignores_interrupts = true, READS}},
         "read"},
        {"heavy work in the background:",
         {{SCRIPT}, {BELOW_SCRIPT, .ignores_interrupts = true, SPINS}},
         "computing"},
        {"a nap in the background:",
         {{SCRIPT}, {BELOW_SCRIPT, .ignores_interrupts = true, SLEEPS(900)}},
         "nap"},
        {"the script beside a launch:", {{SCRIPT, READS}, {HELD_RANK(0)}}, "side-activity"},
        {"a thread beside a blocked main thread:",
         {{RANK(0), .wait = WAIT_THREAD}, {THREAD_OF(0), READS}},
         "side-activity"},
    };
    fake_job_assert(cases, G_N_ELEMENTS(cases));
}

TEST(a_sign_names_whose_it_is)
{
    static const struct {
        struct fake_thread threads[FAKE_THREADS];
        struct sign sign;
    } cases[] = {
        {{{HELD_RANK(3)}, {THREAD_OF(3), READS, .period = 4}},
         {REASON_READ, ACTOR_THREAD, 3, 1103, "", 2048}},
        {{{HELD_RANK(3)}, {CHILD_OF(3), READS}}, {REASON_READ, ACTOR_PROCESS, 3, 203, "", 8192}},
        {{{SCRIPT, READS}, {HELD_RANK(3)}}, {REASON_READ, ACTOR_PROCESS, SIGN_OF_SCRIPT, 5, "", 8192}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct fake_job job = fake_job_start(cases[i].threads);
        fake_job_run(&job, 20);
        CU_ASSERT_EQUAL(memcmp(&job.summary->side_sign, &cases[i].sign, sizeof cases[i].sign), 0);
        fake_job_end(&job);
    }
}
