/* How the probes wait within a round, so that the supervisor still answers signals. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Waits until a signal has come, FD is readable unless it is -1, or it is UNTIL_US. It sees to the signals,
 * of which SIGCHLD is lost. Returns false if the round has no more time for waiting. */
typedef bool round_wait_fn(int fd, int64_t until_us, void *context);
