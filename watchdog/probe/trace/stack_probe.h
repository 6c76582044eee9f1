/* Takes the stack samples and keeps the breakpoints that the evidence asks for. */
#pragma once

#include "watchdog/probe/proc/proctree.h"
#include "watchdog/probe/trace/breakpoints.h"
#include "watchdog/probe/trace/unwinder.h"

struct stack_probe;

struct stack_probe *stack_probe_new(const struct proctree *tree, struct tracer *tracer,
                                    struct unwinder *unwinder, enum breakpoint_choice choice);
void stack_probe_free(struct stack_probe *stack_probe);

/* As in struct probes. */
struct stack_sample stack_probe_sample(struct stack_probe *stack_probe, int pid, int tid);
enum breakpoint_state stack_probe_keep_breakpoint(struct stack_probe *stack_probe, int pid, int tid,
                                                  uint64_t address);

/* Removes the breakpoints that this round did not ask for, or all of them. */
void stack_probe_end_round(struct stack_probe *stack_probe);
void stack_probe_disarm(struct stack_probe *stack_probe);

/* The thread's frames, valid until the next question; NULL if they cannot be read in time. IN_MPI: it was
 * last seen there. */
const struct exchange *stack_probe_describe(struct stack_probe *stack_probe, int pid, int tid, bool in_mpi,
                                            int64_t patience_us);
