/* The queue as a process: its lock, its signals, and what it tells whoever started it. */
#pragma once

#include "src/queue/protocol/home.h"

/* Serves until SIGTERM, SIGINT or SIGHUP, and tells systemd if that started us. REPLACE: a queue that is
 * running already is stopped; otherwise it is an error. */
bool service_run(const struct home *home, bool replace, GError **error);

/* Starts a queue in the background unless one is running, and returns once it listens. In the queue's own
 * process it returns when the queue stops. The error's code is EAGAIN if the queue was killed meanwhile. */
bool service_start(const struct home *home, GError **error);

/* Running jobs go on. */
bool service_stop(const struct home *home, GError **error);
