/* What the job's sleeping threads wait for: excuses, naps, GPUs, and whatever might release held ranks. */
#pragma once

#include "watchdog/evidence/stacks.h"

/* For an inspected sample, once the ranks have their stances. */
void waiting_assess(const struct round *round, const struct stacks *stacks);
