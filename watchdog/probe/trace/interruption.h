/* What a ptrace stop does to the system call that a thread is in. */
#pragma once

#include "watchdog/probe/proc/procfile.h"

enum interruption {
    INTERRUPTION_RESUMES,        /* a sleep that goes on where it was */
    INTERRUPTION_REPEATS,        /* the call is made again, with the same outcome */
    INTERRUPTION_HIDES_CALL,     /* it resumes, but /proc no longer shows what it waits for */
    INTERRUPTION_RESTARTS_TIMER, /* its timeout starts anew, or it fails with EINTR */
    INTERRUPTION_CUTS_SHORT,     /* it returns with what it has transferred so far */
    INTERRUPTION_UNKNOWN,
};

enum interruption interruption_of(int pid, const struct procfile_syscall *call);

/* Whether CALL, which a stop has just ended with RESULT, would have transferred more without the stop. */
bool interruption_has_cut(int pid, const struct procfile_syscall *call, long result);
