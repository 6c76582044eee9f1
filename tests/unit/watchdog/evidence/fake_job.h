/* A made-up job, sampled twice a second under the default windows. */
#pragma once

#include "src/base/duration.h"
#include "watchdog/evidence/activity.h"

#define FAKE_THREADS 5
#define FAKE_ROUND_US (SECOND_US / 2)

enum fake_lines {
    LINES_NONE,
    LINES_NEW,
    LINES_REPEATED,
    LINES_DECLARED,
    LINES_OF_LIBRARY,
};

/* The first of a process speaks for it, and the others need only its pid. Amounts are for each act. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are grouped by subject. */
struct fake_thread {
    int pid;
    int parent;
    enum role role;
    int rank;
    bool is_plain;
    bool uses_collectives;
    bool has_gpu;
    bool is_agent;
    bool ignores_interrupts;

    int period; /* it acts in every so many rounds; 0 for in each */
    int64_t run_us;
    int64_t turns; /* 0 for one, if it runs */
    int64_t read;
    int64_t written;
    enum fake_lines lines; /* 40 bytes of what it has written */
    int64_t tcp_bytes;
    int64_t memory;
    int64_t children_cpu_us; /* these three are of a child that it collects */
    int64_t children_read;
    int64_t children_written;

    int state; /* 0: R if it spins, else S */
    enum wait wait;
    int64_t timer_us;
    enum place place; /* 0 for PLACE_OWN_CODE */
    const char *call;
    bool returns;
    bool polls; /* too briefly for a sample */
    bool lacks_breakpoints;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): these are designated initialisers. */
#define SPINS .run_us = FAKE_ROUND_US
#define RANK(number)                                                                                         \
    .pid = 100 + (number), .parent = 10, .role = ROLE_RANK, .rank = (number), .uses_collectives = true
#define HELD_RANK(number) RANK(number), SPINS, .place = PLACE_MPI, .call = "MPI_Recv"
#define THREAD_OF(number) .pid = 100 + (number)
#define CHILD_OF(number) .pid = 200 + (number), .parent = 100 + (number), .role = ROLE_RANK, .rank = (number)
#define SCRIPT .pid = 5, .role = ROLE_SCRIPT
#define SLEEPS(seconds) .wait = WAIT_TIMER, .timer_us = (seconds)*SECOND_US, .place = PLACE_PAUSE
/* NOLINTEND(bugprone-macro-parentheses) */

struct fake_job {
    struct fake_thread threads[FAKE_THREADS]; /* up to the first without a pid */
    struct activity *activity;
    struct sample sample;
    const struct summary *summary;
    uint64_t armed[FAKE_THREADS];
    int rounds;
    int stack_samples;
};

struct fake_job fake_job_start(const struct fake_thread threads[FAKE_THREADS]);
void fake_job_end(struct fake_job *job);

/* Advances the sample by a round, without judging it. */
void fake_job_sample(struct fake_job *job);

/* Returns the reasons of all these rounds. */
reason_set fake_job_run(struct fake_job *job, int rounds);

struct fake_case {
    const char *name;
    struct fake_thread threads[FAKE_THREADS];
    const char *reasons; /* their names, of the job's third and fourth minute */
};

void fake_job_assert(const struct fake_case *cases, size_t count);
