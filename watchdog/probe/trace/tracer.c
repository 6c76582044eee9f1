#include "watchdog/probe/trace/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "src/base/duration.h"
#include "watchdog/probe/trace/interruption.h"
#include "watchdog/probe/trace/thread_signals.h"
#include "watchdog/probe/trace/transfers.h"

/* A thread stops only once it gets a core. Waiting for that is free, while a missed sample costs a whole
 * round. One that takes longer still is let go when it does stop. */
#define STOP_PATIENCE_US (2 * SECOND_US)
/* A signal that a process ignores still wakes a traced thread. After one, more are likely. A process that
 * has had a call spoilt so gets no more breakpoints outside MPI at all. */
#define IGNORED_SIGNAL_MEMORY_US (30 * SECOND_US)
/* An epilogue's unwinding rules point below the stack pointer. */
#define RED_ZONE 128

struct tracee {
    int pid;
    bool armed;  /* its debug registers are set, or a breakpoint's signal is still on its way */
    bool wanted; /* they should stay so */
    bool late;   /* it has yet to stop for us */
    bool runs_own_code;
    struct procfile_signals signals; /* when it was armed */
    /* When we last found it running, since it has been waiting to be disarmed. */
    bool seen_running;
    struct cpu_ticks ticks;
    int64_t sleeps;
};

struct tracer {
    GHashTable *tracees; /* those that we are attached to */
    GHashTable *hits;
    GHashTable *ignored_signals; /* by pid, until when one is remembered */
    struct transfers *transfers;
    tracer_guard_fn *guard;
    round_wait_fn *wait;
    void *context;
    unsigned stops;
};

enum purpose {
    TO_SAMPLE,
    TO_ARM,
    TO_DISARM,
    PURPOSE_COUNT,
};

/* Which sleeping threads may be stopped. None of them notices, but a stack sample has a way that needs no
 * stop. */
static const bool may_interrupt[INTERRUPTION_UNKNOWN + 1][PURPOSE_COUNT] = {
    [INTERRUPTION_RESUMES] = {[TO_SAMPLE] = true, [TO_ARM] = true, [TO_DISARM] = true},
    [INTERRUPTION_REPEATS] = {[TO_ARM] = true, [TO_DISARM] = true},
    [INTERRUPTION_HIDES_CALL] = {[TO_DISARM] = true},
};

static bool wait_for_child_signal(G_GNUC_UNUSED int fd, int64_t until_us, G_GNUC_UNUSED void *context)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    int64_t left_us = MAX(until_us - g_get_monotonic_time(), 0);
    sigtimedwait(&child_signal, NULL, &(struct timespec){left_us / SECOND_US, left_us % SECOND_US * 1000});
    return true;
}

struct tracer *tracer_new(tracer_guard_fn *guard, round_wait_fn *wait, void *context)
{
    struct tracer *tracer = g_new(struct tracer, 1);
    *tracer = (struct tracer){.tracees = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .hits = g_hash_table_new(NULL, NULL),
                              .ignored_signals = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .transfers = transfers_new(),
                              .guard = guard,
                              .wait = wait ? wait : wait_for_child_signal,
                              .context = context};
    return tracer;
}

void tracer_free(struct tracer *tracer)
{
    g_hash_table_unref(tracer->tracees);
    g_hash_table_unref(tracer->hits);
    g_hash_table_unref(tracer->ignored_signals);
    transfers_free(tracer->transfers);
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

/* Returns whether the stop has cut a call short, or made it start its timeout anew. */
static bool limit_damage(struct tracer *tracer, int tid)
{
    struct machine_state state;
    if (!machine_read(tid, &state) || state.syscall < 0)
        return false;
    struct procfile_syscall call = {.number = state.syscall};
    long result = machine_call_result(&state, call.arguments);
    bool cut = interruption_has_cut(tid, &call, result);
    if (cut)
        transfers_note_cut(tracer->transfers, tid, g_get_monotonic_time());
    return cut || (result == -EINTR && machine_undo_interruption(tid));
}

/* Returns whether the thread may stay traced. Inside an MPI call an early waking harms nothing. */
static bool on_ignored_signal(struct tracer *tracer, const struct tracee *tracee, bool spoilt)
{
    int64_t *until_us = g_new(int64_t, 1);
    *until_us =
        spoilt && tracee->runs_own_code ? INT64_MAX : g_get_monotonic_time() + IGNORED_SIGNAL_MEMORY_US;
    g_hash_table_insert(tracer->ignored_signals, GINT_TO_POINTER(tracee->pid), until_us);
    return !tracee->runs_own_code && !spoilt;
}

/* Lets a stopped thread go on as if nothing had happened. */
static void release(struct tracer *tracer, int tid, int status)
{
    /* The child of a traced thread starts out traced. */
    struct tracee unknown = {0};
    struct tracee *tracee = find(tracer, tid) ? find(tracer, tid) : &unknown;
    int event = status >> 16;
    bool group_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    bool hit = tracee->armed && machine_stopped_at_breakpoint(tid, status);
    int signal = event == 0 && !hit ? WSTOPSIG(status) : 0;
    bool spoilt = !group_stop && !hit && limit_damage(tracer, tid);
    tracee->late = false;
    if (hit)
        thread_signals_repair_mask(tid, &tracee->signals);
    if (hit && tracee->wanted)
        g_hash_table_add(tracer->hits, GINT_TO_POINTER(tid));
    /* Only a detached thread stays in a job-control stop. After a fork, a SIGCHLD is to come. */
    tracee->wanted &= !hit && !group_stop && (event == 0 || event == PTRACE_EVENT_STOP);
    if (tracee->wanted && signal && signal != SIGPIPE &&
        procfile_has_signal(thread_signals_read(tid).ignored, signal))
        tracee->wanted = on_ignored_signal(tracer, tracee, spoilt);
    if (tracee->armed && !tracee->wanted)
        machine_set_breakpoints(tid, NULL, 0);
    /* A breakpoint that fired just before this stop would kill the thread once we were gone. */
    if (tracee->wanted || (tracee->armed && machine_breakpoint_is_queued(tid))) {
        ptrace(PTRACE_CONT, tid, 0, (long)signal);
        return;
    }
    ptrace(PTRACE_DETACH, tid, 0, (long)signal);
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
static bool await_stop(const struct tracer *tracer, int tid, int *status)
{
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
        if (g_get_monotonic_time() >= deadline_us || !tracer->wait(-1, deadline_us, tracer->context))
            return false;
    }
}

static enum snapshot_result hold(struct tracer *tracer, int pid, int tid, int *status)
{
    struct tracee *tracee = find(tracer, tid);
    if (tracee && tracee->late)
        return SNAPSHOT_MISSED;
    if (!tracee) {
        if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACEEXEC) != 0)
            return errno == ESRCH ? SNAPSHOT_MISSED : SNAPSHOT_DENIED;
        tracee = g_new(struct tracee, 1);
        *tracee = (struct tracee){.pid = pid};
        g_hash_table_insert(tracer->tracees, GINT_TO_POINTER(tid), tracee);
    }
    if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) != 0) {
        forget(tracer, tid);
        return SNAPSHOT_MISSED;
    }
    tracer->stops++;
    tracee->late = !await_stop(tracer, tid, status);
    return tracee->late ? SNAPSHOT_MISSED : SNAPSHOT_TAKEN;
}

static enum snapshot_result copy_stack(int tid, const struct snapshot_target *target)
{
    struct snapshot *snapshot = target->snapshot;
    size_t capacity = target->capacity;
    if (target->python)
        python_copy_take(tid, target->python);
    snapshot->stack_address = snapshot->state.registers[MACHINE_STACK_POINTER] - RED_ZONE;
    ssize_t length =
        process_vm_readv(tid, &(struct iovec){target->stack, capacity}, 1,
                         &(struct iovec){(void *)(uintptr_t)snapshot->stack_address, capacity}, 1, 0);
    snapshot->stack_length = (size_t)MAX(length, 0);
    if (length < 0 && (errno == EPERM || errno == ENOSYS))
        return SNAPSHOT_DENIED;
    return length > 0 ? SNAPSHOT_TAKEN : SNAPSHOT_MISSED;
}

/* For a thread that sleeps in CALL. No stop reaches one in uninterruptible sleep. */
static bool may_stop_sleeper(struct tracer *tracer, int pid, int tid, const struct procfile_syscall *call,
                             enum purpose purpose)
{
    enum interruption interruption = interruption_of(pid, call);
    if (interruption == INTERRUPTION_CUTS_SHORT)
        transfers_note_blocked(tracer->transfers, tid, transfers_read_ticks(tid), g_get_monotonic_time());
    struct thread_sample thread = {.tid = tid};
    return may_interrupt[interruption][purpose] &&
           (!procfile_thread(pid, &thread) || thread.state == 'S' || thread.state == 'R');
}

static bool may_stop_runner(struct tracer *tracer, int tid)
{
    return !transfers_knows(tracer->transfers, tid) ||
           !transfers_forbid_stop(tracer->transfers, tid, transfers_read_ticks(tid), g_get_monotonic_time());
}

static enum snapshot_result snapshot_of_sleeper(int pid, int tid, const struct procfile_syscall *call,
                                                const struct snapshot_target *target)
{
    /* Python comes back to the same native frames from anywhere, so it must not have woken at all. */
    int64_t sleeps = target->python ? procfile_sleeps(pid, tid) : 0;
    *target->snapshot = (struct snapshot){.state = {.program_counter = call->program_counter,
                                                    .registers[MACHINE_STACK_POINTER] = call->stack_pointer,
                                                    .known = 1U << MACHINE_STACK_POINTER,
                                                    .syscall = call->number}};
    enum snapshot_result result = copy_stack(tid, target);
    struct procfile_syscall after;
    bool stayed = procfile_syscall(pid, tid, &after) == PROCFILE_BLOCKED &&
                  after.stack_pointer == call->stack_pointer &&
                  after.program_counter == call->program_counter &&
                  (!target->python || sleeps == procfile_sleeps(pid, tid));
    return result == SNAPSHOT_TAKEN && !stayed ? SNAPSHOT_MISSED : result;
}

enum snapshot_result tracer_snapshot(struct tracer *tracer, int pid, int tid, bool thorough,
                                     const struct snapshot_target *target)
{
    struct procfile_syscall call;
    if (procfile_syscall(pid, tid, &call) == PROCFILE_BLOCKED) {
        if (!may_stop_sleeper(tracer, pid, tid, &call, TO_SAMPLE) || !thorough)
            return snapshot_of_sleeper(pid, tid, &call, target);
    } else if (!may_stop_runner(tracer, tid)) {
        return SNAPSHOT_MISSED;
    }
    int status;
    enum snapshot_result result = hold(tracer, pid, tid, &status);
    if (result != SNAPSHOT_TAKEN)
        return result;
    result = machine_read(tid, &target->snapshot->state) ? copy_stack(tid, target) : SNAPSHOT_MISSED;
    release(tracer, tid, status);
    return result;
}

static bool may_arm(struct tracer *tracer, const struct breakpoint_request *request)
{
    struct procfile_signals signals = thread_signals_read(request->tid);
    if (!thread_signals_allow_sigtrap(&signals) ||
        (request->runs_own_code &&
         g_hash_table_contains(tracer->ignored_signals, GINT_TO_POINTER(request->pid))))
        return false;
    bool expects_ignored_signal = request->has_children && thread_signals_wake_for_children(request->tid);
    struct procfile_syscall call;
    if (procfile_syscall(request->pid, request->tid, &call) != PROCFILE_BLOCKED)
        return may_stop_runner(tracer, request->tid);
    return !expects_ignored_signal && may_stop_sleeper(tracer, request->pid, request->tid, &call, TO_ARM);
}

bool tracer_arm(struct tracer *tracer, const struct breakpoint_request *request)
{
    int tid = request->tid;
    int status;
    if (!may_arm(tracer, request) || hold(tracer, request->pid, tid, &status) != SNAPSHOT_TAKEN)
        return false;
    struct tracee *tracee = find(tracer, tid);
    long forks = request->runs_own_code ? PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0;
    ptrace(PTRACE_SETOPTIONS, tid, 0, PTRACE_O_TRACEEXEC | forks);
    tracee->runs_own_code = request->runs_own_code;
    tracee->signals = thread_signals_read(tid);
    tracee->seen_running = false;
    tracee->armed = tracee->armed || tracer->guard(tid, true, tracer->context);
    tracee->wanted = tracee->armed && thread_signals_allow_sigtrap(&tracee->signals) &&
                     machine_set_breakpoints(tid, request->addresses, request->count);
    release(tracer, tid, status);
    return find(tracer, tid) && find(tracer, tid)->wanted;
}

enum breakpoint_state tracer_check(struct tracer *tracer, int tid)
{
    if (g_hash_table_remove(tracer->hits, GINT_TO_POINTER(tid)))
        return BREAKPOINT_HIT;
    const struct tracee *tracee = find(tracer, tid);
    return tracee && tracee->wanted ? BREAKPOINT_ARMED : BREAKPOINT_UNAVAILABLE;
}

/* Progress ends a suspicion, and the progress may be this very thread's large write. So one that runs its own
 * code must be found twice, having computed and never slept in between. */
static bool may_disarm(struct tracer *tracer, int tid, struct tracee *tracee)
{
    struct procfile_syscall call;
    if (procfile_syscall(tracee->pid, tid, &call) == PROCFILE_BLOCKED)
        return may_stop_sleeper(tracer, tracee->pid, tid, &call, TO_DISARM);
    if (!tracee->runs_own_code)
        return true;
    struct cpu_ticks ticks = transfers_read_ticks(tid);
    int64_t sleeps = procfile_sleeps(tracee->pid, tid);
    if (tracee->seen_running && sleeps == tracee->sleeps)
        return transfers_ran_in_user_mode(tracee->ticks, ticks);
    tracee->seen_running = true;
    tracee->ticks = ticks;
    tracee->sleeps = sleeps;
    return false;
}

static void disarm_now(struct tracer *tracer, int tid)
{
    int status;
    /* Twice when a breakpoint's signal was queued. */
    for (int stops = 0; stops < 2 && find(tracer, tid) && hold(tracer, 0, tid, &status) == SNAPSHOT_TAKEN;
         stops++)
        release(tracer, tid, status);
}

void tracer_disarm(struct tracer *tracer, int tid)
{
    struct tracee *tracee = find(tracer, tid);
    if (tracee)
        tracee->wanted = false;
    if (tracee && may_disarm(tracer, tid, tracee))
        disarm_now(tracer, tid);
    g_hash_table_remove(tracer->hits, GINT_TO_POINTER(tid));
}

static gboolean is_long_ago(G_GNUC_UNUSED void *pid, void *until_us, G_GNUC_UNUSED void *context)
{
    return g_get_monotonic_time() >= *(int64_t *)until_us;
}

void tracer_tend(struct tracer *tracer)
{
    g_autoptr(GList) tids = g_hash_table_get_keys(tracer->tracees);
    for (const GList *item = tids; item; item = item->next) {
        int tid = GPOINTER_TO_INT(item->data);
        if (!find(tracer, tid)->wanted && may_disarm(tracer, tid, find(tracer, tid)))
            disarm_now(tracer, tid);
    }
    g_hash_table_foreach_remove(tracer->ignored_signals, is_long_ago, NULL);
    transfers_forget_old(tracer->transfers, g_get_monotonic_time());
}

void tracer_force_disarm(struct tracer *tracer)
{
    g_autoptr(GList) tids = g_hash_table_get_keys(tracer->tracees);
    for (const GList *item = tids; item; item = item->next) {
        find(tracer, GPOINTER_TO_INT(item->data))->wanted = false;
        disarm_now(tracer, GPOINTER_TO_INT(item->data));
    }
}

static gboolean is_armed(G_GNUC_UNUSED void *tid, void *tracee, G_GNUC_UNUSED void *context)
{
    return ((struct tracee *)tracee)->armed;
}

bool tracer_has_armed_threads(const struct tracer *tracer)
{
    return g_hash_table_find(tracer->tracees, is_armed, NULL) != NULL;
}
