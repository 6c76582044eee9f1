/* The first tier: what the counters of two samples say, without touching the job. */
#pragma once

#include "watchdog/evidence/sample.h"

struct counters;

/* How a thread has spent the last round. */
struct load {
    double cpu; /* recent shares of one core */
    double queue;
    bool ran;
    bool busy;      /* running or ready to run for over a fifth of the time */
    bool in_bursts; /* less than that, but computing for milliseconds at a time, as no sleeping loop does */
    bool steady;    /* running or ready for a few percent of a whole window */
    bool stays_uninterruptible; /* for two rounds: a shell is so for an instant at every command */
};

/* WINDOW_US is the shortest. */
struct counters *counters_new(int64_t window_us);
void counters_free(struct counters *counters);

/* Returns whether I/O, memory, or work outside the ranks shows progress since the last sample. */
bool counters_update(struct counters *counters, const struct sample *sample);

/* All that the job has written, which never falls. */
int64_t counters_written(const struct counters *counters);

/* For a thread of the last sample. */
const struct load *counters_load(const struct counters *counters, int tid);

/* The recent share of a core of the threads and children that came and went in a process of the last sample.
 */
double counters_short_lived(const struct counters *counters, int pid);

/* Whether a busy thread of PROCESS might be spinning in MPI, so that only a look can tell. */
static inline bool counters_need_looks(const struct process_sample *process)
{
    return process->role != ROLE_LAUNCHER && (process->role == ROLE_RANK || process->uses_mpi);
}
