/* When the owner of a job is warned, and when told that it has recovered. */
#pragma once

#include "watchdog/judge/judge.h"

/* The notices that are new with RULING, whose verdict would come from DUE_WINDOW. SEEMS_STUCK: an error
 * stands, or all ranks seem held. */
unsigned warnings_due(struct judge *judge, const struct ruling *ruling, enum window due_window,
                      bool seems_stuck);
