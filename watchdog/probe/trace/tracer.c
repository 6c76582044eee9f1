#include "watchdog/probe/trace/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "src/base/duration.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/probe/proc/waits.h"

/* A thread stops only once it gets a core. Waiting for that is free, while a missed look costs a whole
 * sample. One that takes longer still is let go when it does stop. */
#define STOP_PATIENCE_US (2 * SECOND_US)
/* An epilogue's unwinding rules point below the stack pointer. */
#define RED_ZONE 128

struct tracee {
    bool armed;  /* its debug registers are set, or a breakpoint's signal is still on its way */
    bool wanted; /* they should stay so */
    bool late;   /* it has yet to stop for us */
};

struct tracer {
    GHashTable *tracees; /* those that we are attached to */
    GHashTable *hits;
    tracer_guard_fn *guard;
    void *context;
    unsigned stops;
};

struct tracer *tracer_new(tracer_guard_fn *guard, void *context)
{
    struct tracer *tracer = g_new(struct tracer, 1);
    *tracer = (struct tracer){g_hash_table_new_full(NULL, NULL, NULL, g_free), g_hash_table_new(NULL, NULL),
                              guard, context, 0};
    return tracer;
}

void tracer_free(struct tracer *tracer)
{
    g_hash_table_unref(tracer->tracees);
    g_hash_table_unref(tracer->hits);
    g_free(tracer);
}

unsigned tracer_stops(const struct tracer *tracer)
{
    return tracer->stops;
}

static struct tracee *find(const struct tracer *tracer, int tid)
{
    return g_hash_table_lookup(tracer->tracees, GINT_TO_POINTER(tid));
}

static void forget(struct tracer *tracer, int tid)
{
    const struct tracee *tracee = find(tracer, tid);
    if (tracee && tracee->armed)
        tracer->guard(tid, false, tracer->context);
    g_hash_table_remove(tracer->tracees, GINT_TO_POINTER(tid));
}

/* Lets a stopped thread go on as if nothing had happened. */
static void release(struct tracer *tracer, int tid, int status)
{
    struct tracee unknown = {0};
    struct tracee *tracee = find(tracer, tid) ? find(tracer, tid) : &unknown;
    int event = status >> 16;
    bool group_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    bool hit = tracee->armed && machine_stopped_at_breakpoint(tid, status);
    long signal = event == 0 && !hit ? WSTOPSIG(status) : 0;
    tracee->late = false;
    if (hit)
        g_hash_table_add(tracer->hits, GINT_TO_POINTER(tid));
    /* Only a detached thread stays in a job-control stop. */
    tracee->wanted &= !hit && !group_stop && event != PTRACE_EVENT_EXEC;
    if (!group_stop)
        machine_undo_interruption(tid);
    if (tracee->armed && !tracee->wanted)
        machine_set_breakpoints(tid, NULL, 0);
    /* A breakpoint that fired just before this stop would kill the thread once we were gone. */
    if (tracee->wanted || (tracee->armed && machine_breakpoint_is_queued(tid))) {
        ptrace(PTRACE_CONT, tid, 0, signal);
        return;
    }
    ptrace(PTRACE_DETACH, tid, 0, signal);
    forget(tracer, tid);
}

void tracer_on_status(struct tracer *tracer, int tid, int status)
{
    if (WIFSTOPPED(status))
        release(tracer, tid, status);
    else
        forget(tracer, tid);
}

/* An exit is left for the caller's own waitpid. */
static bool await_stop(int tid, int *status)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    int64_t deadline_us = g_get_monotonic_time() + STOP_PATIENCE_US;
    for (;;) {
        siginfo_t change = {0};
        if (waitid(P_PID, (id_t)tid, &change, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
            return false;
        if (change.si_pid != 0) {
            bool stopped = change.si_code == CLD_TRAPPED &&
                           waitid(P_PID, (id_t)tid, &change, WSTOPPED | WNOHANG | __WALL) == 0 &&
                           change.si_pid != 0;
            *status = W_STOPCODE(change.si_status);
            return stopped;
        }
        int64_t left_us = deadline_us - g_get_monotonic_time();
        if (left_us <= 0)
            return false;
        sigtimedwait(&child_signal, NULL,
                     &(struct timespec){left_us / SECOND_US, left_us % SECOND_US * 1000});
    }
}

static enum snapshot_result hold(struct tracer *tracer, int tid, int *status)
{
    struct tracee *tracee = find(tracer, tid);
    if (tracee && tracee->late)
        return SNAPSHOT_MISSED;
    if (!tracee) {
        if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACEEXEC) != 0)
            return errno == ESRCH ? SNAPSHOT_MISSED : SNAPSHOT_DENIED;
        tracee = g_new0(struct tracee, 1);
        g_hash_table_insert(tracer->tracees, GINT_TO_POINTER(tid), tracee);
    }
    if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) != 0) {
        forget(tracer, tid);
        return SNAPSHOT_MISSED;
    }
    tracer->stops++;
    tracee->late = !await_stop(tid, status);
    return tracee->late ? SNAPSHOT_MISSED : SNAPSHOT_TAKEN;
}

static enum snapshot_result copy_stack(int tid, struct snapshot *snapshot, unsigned char *stack,
                                       size_t capacity)
{
    snapshot->stack_address = snapshot->state.registers[MACHINE_STACK_POINTER] - RED_ZONE;
    ssize_t length =
        process_vm_readv(tid, &(struct iovec){stack, capacity}, 1,
                         &(struct iovec){(void *)(uintptr_t)snapshot->stack_address, capacity}, 1, 0);
    snapshot->stack_length = (size_t)MAX(length, 0);
    if (length < 0 && (errno == EPERM || errno == ENOSYS))
        return SNAPSHOT_DENIED;
    return length > 0 ? SNAPSHOT_TAKEN : SNAPSHOT_MISSED;
}

/* A stop would make some calls fail or return short, and cannot reach a thread in uninterruptible sleep. */
static bool is_better_left_alone(int pid, int tid, struct procfile_syscall *call)
{
    struct thread_sample thread = {.tid = tid};
    return procfile_syscall(pid, tid, call) == PROCFILE_BLOCKED &&
           (!waits_resume_after_stop(call->number) ||
            (procfile_thread(pid, &thread) && thread.state != 'S' && thread.state != 'R'));
}

enum snapshot_result tracer_snapshot(struct tracer *tracer, int pid, int tid, bool thorough,
                                     struct snapshot *snapshot, unsigned char *stack, size_t capacity)
{
    struct procfile_syscall call, call_after;
    if (thorough ? is_better_left_alone(pid, tid, &call)
                 : procfile_syscall(pid, tid, &call) == PROCFILE_BLOCKED) {
        *snapshot = (struct snapshot){.state = {.program_counter = call.program_counter,
                                                .registers[MACHINE_STACK_POINTER] = call.stack_pointer,
                                                .known = 1U << MACHINE_STACK_POINTER,
                                                .syscall = call.number}};
        enum snapshot_result result = copy_stack(tid, snapshot, stack, capacity);
        bool stayed = procfile_syscall(pid, tid, &call_after) == PROCFILE_BLOCKED &&
                      call_after.stack_pointer == call.stack_pointer &&
                      call_after.program_counter == call.program_counter;
        return result == SNAPSHOT_TAKEN && !stayed ? SNAPSHOT_MISSED : result;
    }
    int status;
    enum snapshot_result result = hold(tracer, tid, &status);
    if (result != SNAPSHOT_TAKEN)
        return result;
    result =
        machine_read(tid, &snapshot->state) ? copy_stack(tid, snapshot, stack, capacity) : SNAPSHOT_MISSED;
    release(tracer, tid, status);
    return result;
}

bool tracer_arm(struct tracer *tracer, int pid, int tid, const uint64_t *addresses, size_t count,
                bool just_woken)
{
    struct procfile_syscall call;
    int status;
    bool spared =
        is_better_left_alone(pid, tid, &call) && !(just_woken && waits_repeat_after_stop(call.number));
    if (spared || hold(tracer, tid, &status) != SNAPSHOT_TAKEN)
        return false;
    struct tracee *tracee = find(tracer, tid);
    tracee->armed = tracee->armed || tracer->guard(tid, true, tracer->context);
    tracee->wanted = tracee->armed && machine_set_breakpoints(tid, addresses, count);
    bool armed = tracee->wanted;
    release(tracer, tid, status);
    return armed;
}

enum breakpoint_state tracer_check(struct tracer *tracer, int tid)
{
    if (g_hash_table_remove(tracer->hits, GINT_TO_POINTER(tid)))
        return BREAKPOINT_HIT;
    const struct tracee *tracee = find(tracer, tid);
    return tracee && tracee->wanted ? BREAKPOINT_ARMED : BREAKPOINT_UNAVAILABLE;
}

void tracer_disarm(struct tracer *tracer, int tid)
{
    struct tracee *tracee = find(tracer, tid);
    int status;
    if (tracee)
        tracee->wanted = false;
    /* Twice when a breakpoint's signal was queued. */
    for (int stops = 0; stops < 2 && find(tracer, tid) && hold(tracer, tid, &status) == SNAPSHOT_TAKEN;
         stops++)
        release(tracer, tid, status);
    g_hash_table_remove(tracer->hits, GINT_TO_POINTER(tid));
}
