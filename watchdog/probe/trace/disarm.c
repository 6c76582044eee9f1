#include "watchdog/probe/trace/disarm.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "watchdog/probe/trace/machine.h"

/* The kernel closes a dying tracer's descriptors, which is how we hear of it, before it frees its tracees. */
static bool seize(int tid)
{
    enum {
        PAUSE_US = 20,
        TRIES = 20000
    };
    for (int tries = 0; ptrace(PTRACE_SEIZE, tid, 0, 0) != 0; tries++) {
        if (errno != EPERM || tries == TRIES)
            return false;
        usleep(PAUSE_US);
    }
    return ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0;
}

static void disarm_when_stopped(int tid)
{
    siginfo_t change;
    while (waitid(P_PID, (id_t)tid, &change, WSTOPPED | WEXITED | WNOWAIT | __WALL) == 0 &&
           change.si_code == CLD_TRAPPED) {
        int status = W_STOPCODE(change.si_status);
        long signal = status >> 16 == 0 && !machine_stopped_at_breakpoint(tid, status) ? WSTOPSIG(status) : 0;
        machine_set_breakpoints(tid, NULL, 0);
        machine_undo_interruption(tid);
        bool queued = machine_breakpoint_is_queued(tid);
        if (ptrace(queued ? PTRACE_CONT : PTRACE_DETACH, tid, 0, signal) != 0 || !queued)
            return;
    }
}

void disarm_orphans(int *tids, size_t count)
{
    /* A thread is safe from the moment that it is seized, so all are seized first. */
    size_t seized = 0;
    for (size_t i = 0; i < count; i++)
        if (seize(tids[i]))
            tids[seized++] = tids[i];
    for (size_t i = 0; i < seized; i++)
        disarm_when_stopped(tids[i]);
}
