#include "watchdog/probe/trace/thread_signals.h"

#include <signal.h>
#include <sys/ptrace.h>

#define BIT(signal) (UINT64_C(1) << ((signal)-1))
#define IGNORED_BY_DEFAULT (BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH))
/* Only sigfillset blocks these. */
#define FAULTS (BIT(SIGILL) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGSEGV))

struct procfile_signals thread_signals_read(int tid)
{
    struct procfile_signals signals = procfile_signals(tid);
    signals.ignored |= IGNORED_BY_DEFAULT & ~signals.caught;
    return signals;
}

bool thread_signals_wake_for_children(int tid)
{
    /* Under SIG_IGN the kernel sends no SIGCHLD at all. */
    struct procfile_signals signals = procfile_signals(tid);
    return !procfile_has_signal(signals.blocked | signals.ignored | signals.caught, SIGCHLD);
}

bool thread_signals_allow_sigtrap(const struct procfile_signals *signals)
{
    return !procfile_has_signal(signals->blocked | signals->ignored, SIGTRAP);
}

void thread_signals_repair_mask(int tid, const struct procfile_signals *before)
{
    struct procfile_signals now = procfile_signals(tid);
    bool blocked_all_since = (now.blocked & FAULTS) == FAULTS && (before->blocked & FAULTS) != FAULTS;
    uint64_t mask = now.blocked | BIT(SIGTRAP);
    if (blocked_all_since)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}
