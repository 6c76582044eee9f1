#include "tests/unit/unit.h"
#include "tests/unit/watchdog/evidence/fake_job.h"

#define IN(name) SPINS, .place = PLACE_MPI, .call = name

TEST(a_rank_has_the_status_of_its_main_thread_or_of_the_worker_that_it_waits_for)
{
    static const struct {
        struct fake_thread threads[FAKE_THREADS];
        enum rank_status status;
        const char *call;
    } cases[] = {
        {{{RANK(0), IN("MPI_Recv")}}, RANK_HELD, "MPI_Recv"},
        {{{RANK(0), IN("MPI_Iprobe")}}, RANK_POLLING, "MPI_Iprobe"},
        {{{RANK(0), IN("MPI_File_open")}}, RANK_OTHER_CALL, "MPI_File_open"},
        {{{RANK(0), IN("MPI_Init")}}, RANK_INIT, "MPI_Init"},
        {{{RANK(0), IN("MPI_Finalize")}}, RANK_FINALIZE, "MPI_Finalize"},
        {{{RANK(0)}}, RANK_ASLEEP, ""},
        {{{RANK(0), .state = 'T'}}, RANK_STOPPED, ""},
        {{{RANK(0), .run_us = 50, SLEEPS(1)}}, RANK_DOZING, ""},
        {{{RANK(0), .run_us = 50, SLEEPS(1), .polls = true}}, RANK_POLLING, ""},
        {{{RANK(0), .wait = WAIT_THREAD}, {THREAD_OF(0), IN("MPI_Wait")}}, RANK_HELD, "MPI_Wait"},
        {{{RANK(0), SLEEPS(900)}, {THREAD_OF(0), IN("MPI_Recv")}}, RANK_ASLEEP, ""},
        {{{RANK(0), IN("MPI_Recv")}, {THREAD_OF(0), IN("MPI_Iprobe")}}, RANK_HELD, "MPI_Recv"},
        {{{RANK(0), .wait = WAIT_THREAD}, {THREAD_OF(0), .run_us = 50, SLEEPS(1)}}, RANK_ASLEEP, ""},
        {{{RANK(0), IN("MPI_Recv")}, {CHILD_OF(0), .state = 'T'}}, RANK_HELD, "MPI_Recv"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct fake_job job = fake_job_start(cases[i].threads);
        fake_job_run(&job, 10);
        CU_ASSERT_EQUAL(summary_rank(job.summary, 0)->status, cases[i].status);
        CU_ASSERT_EQUAL(job.summary->statuses[cases[i].status], 1);
        ASSERT_TEXT(summary_rank(job.summary, 0)->call, cases[i].call);
        fake_job_end(&job);
    }
}
