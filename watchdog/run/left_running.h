/* What still runs when the command has exited by itself. */
#pragma once

#include "watchdog/loop/session.h"
#include "watchdog/run/reap.h"
#include "watchdog/run/streams.h"

/* Gives it a second, and more for as long as some of it works hard or our reader holds up its output, up to
 * PATIENCE_US. A signal or a cancel ends the wait. Adds what is then left to NAMES. */
void left_running_await(struct session *session, const struct reaper *reaper, const struct streams *streams,
                        int64_t patience_us, GPtrArray *names);
