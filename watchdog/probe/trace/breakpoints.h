/* Hardware breakpoints that only tell whether a thread has passed an address: by perf_event_open, which
 * stops nothing and goes with its descriptor, or else by ptrace. */
#pragma once

#include "src/base/settings.h"
#include "watchdog/probe/trace/tracer.h"

struct breakpoints;

struct breakpoints *breakpoints_new(struct tracer *tracer, enum breakpoint_choice choice);
void breakpoints_free(struct breakpoints *breakpoints);

/* Tells whether the thread's breakpoints were hit; if not, moves them to where REQUEST wants them. */
enum breakpoint_state breakpoints_keep(struct breakpoints *breakpoints,
                                       const struct breakpoint_request *request);

/* Only tells. */
enum breakpoint_state breakpoints_check(struct breakpoints *breakpoints, int tid);

/* Removes those that were not kept since the last call. Two calls in a row remove all. */
void breakpoints_sweep(struct breakpoints *breakpoints);

/* Whether a breakpoint set by METHOD really fires in a child of ours: some hypervisors accept one and never
 * report it, which would look like a deadlock. */
bool breakpoints_work(enum breakpoint_choice method);
