/* yastatus --watch: the jobs and their ranks, redrawn every second. */
#pragma once

#include "src/record/json.h"

/* Shows the jobs that SELECTION names, until they have all ended; or without any, the whole queue. The user
 * may leave sooner. Gives the queue's complaints, as client_ask_pages does. */
json_t *watch_run(json_t *selection, GError **error);
