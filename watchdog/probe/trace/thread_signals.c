#include "watchdog/probe/trace/thread_signals.h"

#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

#include "watchdog/probe/proc/procfile.h"

#define BIT(signal) (UINT64_C(1) << ((signal)-1))
#define IGNORED_BY_DEFAULT (BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH))
/* Only sigfillset blocks these. */
#define FAULTS (BIT(SIGILL) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGSEGV))

static uint64_t set_of(const char *status, const char *name)
{
    const char *field = strstr(status, name);
    return field ? g_ascii_strtoull(field + strlen(name), NULL, 16) : 0;
}

/* With only those as ignored that were set so. */
static struct thread_signals read_as_set(int tid)
{
    char status[16 * 1024];
    if (!procfile_read(status, sizeof status, "%d/task/%d/status", tid, tid))
        return (struct thread_signals){0};
    return (struct thread_signals){set_of(status, "\nSigBlk:"), set_of(status, "\nSigIgn:"),
                                   set_of(status, "\nSigCgt:")};
}

struct thread_signals thread_signals_read(int tid)
{
    struct thread_signals signals = read_as_set(tid);
    signals.ignored |= IGNORED_BY_DEFAULT & ~signals.caught;
    return signals;
}

bool thread_signals_wake_for_children(int tid)
{
    /* Under SIG_IGN the kernel sends no SIGCHLD at all. */
    struct thread_signals signals = read_as_set(tid);
    return !thread_signals_has(signals.blocked | signals.ignored | signals.caught, SIGCHLD);
}

bool thread_signals_allow_trap(const struct thread_signals *signals)
{
    return !thread_signals_has(signals->blocked | signals->ignored, SIGTRAP);
}

void thread_signals_repair_mask(int tid, const struct thread_signals *before)
{
    struct thread_signals now = read_as_set(tid);
    bool blocked_all_since = (now.blocked & FAULTS) == FAULTS && (before->blocked & FAULTS) != FAULTS;
    uint64_t mask = now.blocked | BIT(SIGTRAP);
    if (blocked_all_since)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}
