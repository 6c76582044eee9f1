/* The --on-warning, --on-stall and --on-end commands. */
#pragma once

#include "watchdog/loop/events.h"
#include "watchdog/loop/session.h"

/* Runs the command of HOOK, if there is one, with a report that ends in RESULT, and waits for it up to its
 * time limit. SPARING: the job will not be ended. */
void hook_run(struct session *session, struct events *events, enum setting hook, const struct result *result,
              bool sparing);
