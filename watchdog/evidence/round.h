/* What each kind of evidence is given in a round, and the summary that it adds its reasons to. */
#pragma once

#include "watchdog/evidence/main_threads.h"
#include "watchdog/evidence/pace.h"
#include "watchdog/evidence/summary.h"

struct round {
    const struct sample *sample;
    const struct pace *pace;
    const struct usage *usage;
    struct main_threads *main_threads;
    const struct probes *probes;
    struct summary *summary;
};

/* Whether a running thread of PROCESS might be spinning in MPI, so that only its stack can tell. */
static inline bool round_needs_stacks(const struct process_sample *process)
{
    return process->role != ROLE_LAUNCHER && (process->role == ROLE_RANK || process->uses_collectives);
}
