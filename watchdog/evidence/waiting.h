/* What the job's sleeping threads wait for: excuses, naps, GPUs, and whatever might release held ranks. */
#pragma once

#include "watchdog/evidence/stacks.h"

/* For an inspected sample, once the ranks have their statuses. HANDED_OVER_US, at first 0, keeps the last
 * time that a main thread and one of its side threads passed work along. */
void waiting_assess(const struct round *round, const struct stacks *stacks, int64_t *handed_over_us);
