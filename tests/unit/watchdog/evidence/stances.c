#include "tests/unit/unit.h"
#include "tests/unit/watchdog/evidence/fake_job.h"

#define IN(name) SPINS, .place = PLACE_MPI, .call = name

TEST(a_rank_stands_where_its_main_thread_does_or_the_worker_that_it_waits_for)
{
    static const struct {
        struct fake_thread threads[FAKE_THREADS];
        enum stance stance;
        const char *call;
    } cases[] = {
        {{{RANK(0), IN("MPI_Recv")}}, STANCE_HELD, "MPI_Recv"},
        {{{RANK(0), IN("MPI_Iprobe")}}, STANCE_POLLING, "MPI_Iprobe"},
        {{{RANK(0), IN("MPI_File_open")}}, STANCE_OTHER_CALL, "MPI_File_open"},
        {{{RANK(0), IN("MPI_Init")}}, STANCE_INIT, "MPI_Init"},
        {{{RANK(0), IN("MPI_Finalize")}}, STANCE_FINALIZE, "MPI_Finalize"},
        {{{RANK(0)}}, STANCE_ASLEEP, ""},
        {{{RANK(0), .state = 'T'}}, STANCE_STOPPED, ""},
        {{{RANK(0), .run_us = 50, SLEEPS(1)}}, STANCE_DOZING, ""},
        {{{RANK(0), .run_us = 50, SLEEPS(1), .polls = true}}, STANCE_POLLING, ""},
        {{{RANK(0), .wait = WAIT_THREAD}, {THREAD_OF(0), IN("MPI_Wait")}}, STANCE_HELD, "MPI_Wait"},
        {{{RANK(0), SLEEPS(900)}, {THREAD_OF(0), IN("MPI_Recv")}}, STANCE_ASLEEP, ""},
        {{{RANK(0), IN("MPI_Recv")}, {THREAD_OF(0), IN("MPI_Iprobe")}}, STANCE_HELD, "MPI_Recv"},
        {{{RANK(0), .wait = WAIT_THREAD}, {THREAD_OF(0), .run_us = 50, SLEEPS(1)}}, STANCE_ASLEEP, ""},
        {{{RANK(0), IN("MPI_Recv")}, {CHILD_OF(0), .state = 'T'}}, STANCE_HELD, "MPI_Recv"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct fake_job job = fake_job_start(cases[i].threads);
        fake_job_run(&job, 10);
        CU_ASSERT_EQUAL(summary_rank(job.summary, 0)->stance, cases[i].stance);
        CU_ASSERT_EQUAL(job.summary->stances[cases[i].stance], 1);
        ASSERT_TEXT(summary_rank(job.summary, 0)->call, cases[i].call);
        fake_job_end(&job);
    }
}
