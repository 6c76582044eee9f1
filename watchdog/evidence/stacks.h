/* The second tier: what looks at stacks, and breakpoints, say about threads that may be spinning. */
#pragma once

#include "watchdog/evidence/counters.h"
#include "watchdog/evidence/summary.h"

struct stacks;

/* What is known of one thread since the job last made progress. */
struct thread_view {
    struct stack_sample
        stack_sample; /* the latest that did not fail; for a thread that polls, the latest in MPI */
    bool polls;
    bool woke;
    bool oversleeps;  /* it has not run, or not for longer than it has ever paused */
    bool may_message; /* by a call that no breakpoint has been on yet */
};

struct stacks *stacks_new(void);
void stacks_free(struct stacks *looks);

/* Looks at threads until one shows progress. Raises UNSEEN where a busy thread cannot be judged. */
enum progress stacks_update(struct stacks *looks, const struct sample *sample,
                            const struct counters *counters, const struct probes *probes,
                            enum unseen *unseen);

/* Whether the thread that last showed progress does so again, which needs no sample. */
bool stacks_quick_check(struct stacks *looks, int64_t now_us, const struct probes *probes);

/* The job has made progress, so earlier looks say nothing about the next wait. */
void stacks_forget(struct stacks *looks);

/* NULL for a thread that was not looked at. */
const struct thread_view *stacks_view(const struct stacks *looks, int tid);
