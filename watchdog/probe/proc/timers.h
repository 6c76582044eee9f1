/* The time limit of the system call that a thread sleeps in. */
#pragma once

#include <sys/syscall.h>

#include "watchdog/probe/proc/procfile.h"

/* aarch64 has no poll, so there it gets a number that no call has. */
#ifdef SYS_poll
#define TIMERS_POLL SYS_poll
#else
#define TIMERS_POLL (-2)
#endif

/* The call ends by itself within this time. 0 if it has no limit, and TIMER_UNKNOWN if that cannot be read.
 */
int64_t timers_of_call(int pid, const struct procfile_syscall *call);
