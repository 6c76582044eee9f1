/* Where each rank stands: in which kind of MPI call, or how it spends its time outside MPI. */
#pragma once

#include "watchdog/evidence/stacks.h"

/* Gives each of the summary's ranks its stance, and counts them. */
void stances_assess(const struct round *round, const struct stacks *stacks);

/* Whether the main thread of PROCESS does nothing but wait for its other threads. */
bool stances_waits_for_worker(const struct round *round, const struct stacks *stacks,
                              const struct process_sample *process);
