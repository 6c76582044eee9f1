/* Keeps breakpoints on the calls that start a message, for threads that poll or sleep. */
#pragma once

#include "watchdog/probe/proc/proctree.h"
#include "watchdog/probe/trace/breakpoints.h"

struct call_breakpoints;

struct call_breakpoints *call_breakpoints_new(const struct proctree *tree, struct tracer *tracer,
                                              struct breakpoints *breakpoints);
void call_breakpoints_free(struct call_breakpoints *call_breakpoints);

/* The calls' ADDRESSES, the commonest first, hold until the process has another IMAGE. */
bool call_breakpoints_knows(const struct call_breakpoints *call_breakpoints, int pid, uint64_t image);
void call_breakpoints_learn(struct call_breakpoints *call_breakpoints, int pid, uint64_t image,
                            const uint64_t *addresses, size_t count);

/* For a process that it knows. A hit in a thread that has ended since is told for another. */
enum breakpoint_state call_breakpoints_keep(struct call_breakpoints *call_breakpoints, int pid, int tid);

/* A stack sample has stopped the thread. */
void call_breakpoints_discount(struct call_breakpoints *call_breakpoints, int tid, unsigned stops);

/* Before the breakpoints are swept. */
void call_breakpoints_end_round(struct call_breakpoints *call_breakpoints);

/* The job has made progress. */
void call_breakpoints_start_over(struct call_breakpoints *call_breakpoints);
