/* The --on-stall command. */
#pragma once

#include "watchdog/loop/events.h"
#include "watchdog/loop/session.h"

/* Runs it, if there is one, with a report that ends in RESULT, and waits for it up to its time limit. */
void hook_run(struct session *session, struct events *events, const struct result *result);
