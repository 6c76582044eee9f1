/* Each rank's status: which kind of MPI call it is in, or how it spends its time outside MPI. */
#pragma once

#include "watchdog/evidence/stacks.h"

/* Gives each of the summary's ranks its status, and counts them. */
void rank_status_assess(const struct round *round, const struct stacks *stacks);

/* Whether the main thread of PROCESS does nothing but wait for its other threads. */
bool rank_status_waits_for_worker(const struct round *round, const struct stacks *stacks,
                                  const struct process_sample *process);
