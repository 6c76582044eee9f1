/* What stack samples and breakpoints say about threads that may be spinning in MPI. */
#pragma once

#include "watchdog/evidence/round.h"

struct stacks;

/* What is known of one thread since a main thread last moved. */
struct thread_view {
    struct stack_sample stack; /* the latest that did not fail; for a thread that polls, the latest in MPI */
    bool polls;
    bool polls_between_naps; /* a breakpoint has shown it, which samples hardly ever do */
    bool keeps_waking;
    bool woke;        /* in this round, and not because we stopped it */
    bool oversleeps;  /* it has not run, or not for longer than it has ever paused */
    bool may_message; /* by a call that no breakpoint has been on yet */
};

struct stacks *stacks_new(void);
void stacks_free(struct stacks *stacks);

/* Examines threads until one shows that a main thread moves. */
void stacks_assess(struct stacks *stacks, const struct round *round);

/* Whether the thread that last showed it does so again, which needs no sample. If so, it is noted in SUMMARY.
 */
bool stacks_quick_check(struct stacks *stacks, int64_t now_us, const struct probes *probes,
                        struct summary *summary);

/* A main thread has moved, so earlier samples say nothing about the next wait. */
void stacks_forget(struct stacks *stacks);

/* NULL for a thread whose stack is not known. */
const struct thread_view *stacks_view(const struct stacks *stacks, int tid);
