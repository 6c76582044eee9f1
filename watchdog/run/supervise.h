/* `yawatch COMMAND`: attempts, reruns, and the report. */
#pragma once

#include "watchdog/loop/session.h"

/* Returns the exit status; ERROR is set when it is our own. */
int supervise_command(struct session *session, GError **error);
