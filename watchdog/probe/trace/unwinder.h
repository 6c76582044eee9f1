/* Our side of yaunwind, the process that keeps libdw's and hwloc's memory, crashes and blocked reads away
 * from the supervisor. It is started on first use, and again when it dies. */
#pragma once

#include "watchdog/probe/trace/exchange.h"

struct unwinder;

struct unwinder *unwinder_new(round_wait_fn *wait, void *context);
void unwinder_free(struct unwinder *unwinder);

/* The memory to put a question in, or NULL while the unwinder is still busy with a late one or cannot run. */
struct exchange *unwinder_prepare(struct unwinder *unwinder);

/* Returns whether the answer came in time. MEMORY is a descriptor to send with the question, or -1. */
bool unwinder_ask(struct unwinder *unwinder, enum question question, int memory, int64_t patience_us);

/* The caller's waitpid has collected PID, which may be the unwinder. */
void unwinder_on_exit(struct unwinder *unwinder, int pid);
