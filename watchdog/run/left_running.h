/* What still runs when the command has exited by itself. */
#pragma once

#include "watchdog/loop/session.h"
#include "watchdog/run/reap.h"

/* Gives it a second, and more for as long as some of it works hard, up to PATIENCE_US. A signal or a cancel
 * ends the wait. Adds what is then left to NAMES. */
void left_running_await(struct session *session, const struct reaper *reaper, int64_t patience_us,
                        GPtrArray *names);
