/* The end of an attempt: what is left of the job is ended, its output is drained, and its result is settled.
 */
#pragma once

#include "watchdog/run/attempt_state.h"

/* Once the command has ended, or a verdict stands. */
void conclusion_reach(struct attempt *attempt);
