/* What each thread and process has used between two samples. It measures, and judges nothing. */
#pragma once

#include "watchdog/evidence/sample.h"

struct usage;

/* Of CPU time in microseconds, or of bytes. */
struct meter {
    int64_t amount; /* in this round */
    int64_t rate;   /* a second, since it last had an amount */
    double average; /* a second, over the shortest window */
    int64_t last_us;
};

/* The one measure of computing is the time that a thread runs in bursts or, if it is running, wants a core.
 */
struct meters {
    struct meter computing;
    struct meter read;
    struct meter written;
};

struct thread_usage {
    struct meters meters;
    double cpu; /* recent shares of one core */
    double queue;
    bool ran;
    bool running;               /* so it may be spinning */
    bool stays_uninterruptible; /* for two rounds: a shell is so for an instant at every command */
    bool is_service;            /* MPI has started it for itself; set by whoever sees its stack */
};

struct process_usage {
    struct meters ended;  /* of its threads and children that have ended */
    struct meter memory;  /* growth, and pages read from disk */
    struct meter mapped;  /* bytes written through a mapping */
    double ended_cpu;     /* a recent share of one core */
    bool starts_programs; /* it is in its first two samples or has collected a child, and a program that
                             starts always reads */
    bool collected_writer;
    bool made_mpi_calls;  /* by the recorder's count */
    bool restarted_ranks; /* it is an agent, and has gone on to another launch */
};

/* WINDOW_US is the shortest. */
struct usage *usage_new(int64_t window_us);
void usage_free(struct usage *usage);

void usage_update(struct usage *usage, const struct sample *sample);

/* For a thread or a process of the last sample. */
struct thread_usage *usage_of_thread(const struct usage *usage, int tid);
const struct process_usage *usage_of_process(const struct usage *usage, int pid);

/* Whether a launcher that the script had started has gone since the sample before. */
bool usage_launcher_ended(const struct usage *usage);
