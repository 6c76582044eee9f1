/* One attempt: starts the command, watches it until it ends or is ruled stuck, and leaves nothing behind. */
#pragma once

#include "watchdog/run/shared_report.h"

/* Returns NULL when the command could not even be tried. */
struct result *attempt_run(struct session *session, int number, char *const *command,
                           struct shared_report *shared_report, GError **error);
