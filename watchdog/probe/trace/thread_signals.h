/* How a thread treats each signal, read without stopping it. */
#pragma once

#include "watchdog/probe/proc/procfile.h"

/* As procfile_signals, but a signal that is ignored by default counts as ignored unless it is caught. */
struct procfile_signals thread_signals_read(int tid);

/* Whether a child's end would wake the thread only because it is traced. */
bool thread_signals_wake_for_children(int tid);

/* A breakpoint's SIGTRAP is forced: the kernel unblocks it and resets its handler, if it has to. */
bool thread_signals_allow_sigtrap(const struct procfile_signals *signals);

/* For a thread that is stopped at a breakpoint and had the signals BEFORE when it was armed: blocks SIGTRAP
 * again if the hit has evidently unblocked it. */
void thread_signals_repair_mask(int tid, const struct procfile_signals *before);
