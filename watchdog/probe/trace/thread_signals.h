/* How a thread treats each signal, read without stopping it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread_signals {
    uint64_t blocked;
    uint64_t ignored; /* also those whose default is to be ignored, unless they are caught */
    uint64_t caught;
};

/* All are empty for a thread that has gone. */
struct thread_signals thread_signals_read(int tid);

static inline bool thread_signals_has(uint64_t set, int signal)
{
    return set >> (signal - 1) & 1;
}

/* Whether a child's end would wake the thread only because it is traced. */
bool thread_signals_wake_for_children(int tid);

/* A breakpoint's SIGTRAP is forced: the kernel unblocks it and resets its handler, if it has to. */
bool thread_signals_allow_trap(const struct thread_signals *signals);

/* For a thread that is stopped at a breakpoint and had the signals BEFORE when it was armed: blocks SIGTRAP
 * again if the hit has evidently unblocked it. */
void thread_signals_repair_mask(int tid, const struct thread_signals *before);
