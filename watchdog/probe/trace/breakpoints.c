#include "watchdog/probe/trace/breakpoints.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/duration.h"

#define TRIAL_PATIENCE_US (2 * SECOND_US)
/* On a busy machine a trial may fail by chance, which must not leave the job without breakpoints for good. */
#define MOST_TRIALS 3

struct set {
    int tid;
    uint64_t addresses[MACHINE_BREAKPOINTS];
    int descriptors[MACHINE_BREAKPOINTS];
    size_t count;
    bool kept;
};

struct breakpoints {
    struct tracer *tracer;
    enum breakpoint_choice method;
    enum breakpoint_choice choice;
    bool tried; /* cleared after a round without a method, so that trials lie a round apart */
    int trials;
    GHashTable *sets;
};

struct breakpoints *breakpoints_new(struct tracer *tracer, enum breakpoint_choice choice)
{
    struct breakpoints *breakpoints = g_new(struct breakpoints, 1);
    *breakpoints = (struct breakpoints){.tracer = tracer,
                                        .method = choice,
                                        .choice = choice,
                                        .sets = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return breakpoints;
}

void breakpoints_free(struct breakpoints *breakpoints)
{
    breakpoints_sweep(breakpoints);
    breakpoints_sweep(breakpoints);
    g_hash_table_unref(breakpoints->sets);
    g_free(breakpoints);
}

static int open_counter(int tid, uint64_t address)
{
    struct perf_event_attr counter = {.type = PERF_TYPE_BREAKPOINT,
                                      .size = sizeof counter,
                                      .bp_type = HW_BREAKPOINT_X,
                                      .bp_addr = address,
                                      .bp_len = MACHINE_BREAKPOINT_LENGTH,
                                      .sample_period = 1,
                                      .disabled = 1,
                                      .exclude_kernel = 1,
                                      .exclude_hv = 1};
    int fd = (int)syscall(SYS_perf_event_open, &counter, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    /* It switches itself off at the first hit, so a loop of short calls pays only once. */
    if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static void clear(struct breakpoints *breakpoints, struct set *set)
{
    if (breakpoints->method == BREAKPOINTS_PTRACE)
        tracer_disarm(breakpoints->tracer, set->tid);
    for (size_t i = 0; breakpoints->method == BREAKPOINTS_PERF && i < set->count; i++)
        close(set->descriptors[i]);
    set->count = 0;
}

static bool place(struct breakpoints *breakpoints, struct set *set, const struct breakpoint_request *request)
{
    const uint64_t *addresses = request->addresses;
    size_t count = request->count;
    bool placed = true;
    if (breakpoints->method == BREAKPOINTS_PTRACE) {
        placed = tracer_arm(breakpoints->tracer, request);
        set->count = placed ? count : set->count;
    } else {
        clear(breakpoints, set);
        while (set->count < count &&
               (set->descriptors[set->count] = open_counter(set->tid, addresses[set->count])) >= 0)
            set->count++;
        placed = set->count == count;
        if (!placed)
            clear(breakpoints, set);
    }
    if (placed)
        memcpy(set->addresses, addresses, count * sizeof *addresses);
    return placed;
}

static enum breakpoint_state check(struct breakpoints *breakpoints, const struct set *set)
{
    if (breakpoints->method == BREAKPOINTS_PTRACE)
        return tracer_check(breakpoints->tracer, set->tid);
    for (size_t i = 0; i < set->count; i++) {
        uint64_t hits;
        if (read(set->descriptors[i], &hits, sizeof hits) != sizeof hits)
            return BREAKPOINT_UNAVAILABLE;
        if (hits > 0)
            return BREAKPOINT_HIT;
    }
    return set->count > 0 ? BREAKPOINT_ARMED : BREAKPOINT_UNAVAILABLE;
}

enum breakpoint_state breakpoints_check(struct breakpoints *breakpoints, int tid)
{
    const struct set *set = g_hash_table_lookup(breakpoints->sets, GINT_TO_POINTER(tid));
    return set ? check(breakpoints, set) : BREAKPOINT_UNAVAILABLE;
}

static enum breakpoint_choice first_that_works(enum breakpoint_choice choice)
{
    for (enum breakpoint_choice method = BREAKPOINTS_PERF; method < BREAKPOINTS_OFF; method++)
        if ((choice == BREAKPOINTS_AUTO || choice == method) && breakpoints_work(method))
            return method;
    return BREAKPOINTS_OFF;
}

enum breakpoint_state breakpoints_keep(struct breakpoints *breakpoints,
                                       const struct breakpoint_request *request)
{
    int tid = request->tid;
    size_t count = request->count;
    if (!breakpoints->tried) {
        breakpoints->method = first_that_works(breakpoints->choice);
        breakpoints->trials++;
    }
    breakpoints->tried = true;
    if (breakpoints->method == BREAKPOINTS_OFF || count == 0)
        return BREAKPOINT_UNAVAILABLE;
    struct set *set = g_hash_table_lookup(breakpoints->sets, GINT_TO_POINTER(tid));
    if (!set) {
        set = g_new0(struct set, 1);
        set->tid = tid;
        g_hash_table_insert(breakpoints->sets, GINT_TO_POINTER(tid), set);
    }
    set->kept = true;
    enum breakpoint_state state = check(breakpoints, set);
    bool in_place = set->count == count &&
                    memcmp(set->addresses, request->addresses, count * sizeof *set->addresses) == 0;
    if (state == BREAKPOINT_HIT || (state == BREAKPOINT_ARMED && in_place))
        return state;
    return place(breakpoints, set, request) ? BREAKPOINT_ARMED : BREAKPOINT_UNAVAILABLE;
}

static gboolean remove_unless_kept(G_GNUC_UNUSED void *tid, void *pointer, void *breakpoints)
{
    struct set *set = pointer;
    bool kept = set->kept;
    set->kept = false;
    if (!kept)
        clear(breakpoints, set);
    return !kept;
}

void breakpoints_sweep(struct breakpoints *breakpoints)
{
    g_hash_table_foreach_remove(breakpoints->sets, remove_unless_kept, breakpoints);
    tracer_tend(breakpoints->tracer);
    if (breakpoints->method == BREAKPOINTS_OFF && breakpoints->trials < MOST_TRIALS)
        breakpoints->tried = false;
}

/* The trial's child dies with us, so it needs no guard. */
static bool no_guard(G_GNUC_UNUSED int tid, G_GNUC_UNUSED bool armed, G_GNUC_UNUSED void *context)
{
    return true;
}

static void doze(void)
{
    g_usleep(200);
}

/* Whoever started us may have had it blocked or ignored. */
static void allow_sigtrap(void)
{
    sigset_t trap;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    sigprocmask(SIG_UNBLOCK, &trap, NULL);
    signal(SIGTRAP, SIG_DFL);
}

/* Returns once the child can take a breakpoint: until it has run, it may block SIGTRAP or wait for a page. */
static pid_t start_trial_child(void (*volatile target)(void))
{
    int ready[2];
    if (pipe2(ready, O_CLOEXEC) != 0)
        return -1;
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        allow_sigtrap();
        target();
        close(ready[1]);
        while (getppid() == parent)
            target();
        _exit(0);
    }
    close(ready[1]);
    poll(&(struct pollfd){.fd = ready[0], .events = POLLIN}, 1, TRIAL_PATIENCE_US / MILLISECOND_US);
    close(ready[0]);
    return child;
}

bool breakpoints_work(enum breakpoint_choice method)
{
    pid_t child = start_trial_child(doze);
    if (child < 0)
        return false;
    struct tracer *tracer = tracer_new(no_guard, NULL, NULL);
    struct breakpoints *trial = breakpoints_new(tracer, method);
    trial->tried = true;
    uint64_t address = (uintptr_t)doze;
    struct breakpoint_request request = {.pid = child, .tid = child, .addresses = &address, .count = 1};
    int64_t deadline_us = g_get_monotonic_time() + TRIAL_PATIENCE_US;
    enum breakpoint_state state = BREAKPOINT_ARMED;
    /* The child may be in a call that must not be stopped just now. */
    for (int refusals = 0; state != BREAKPOINT_HIT && refusals < 10 && g_get_monotonic_time() < deadline_us;
         doze()) {
        int status;
        if (waitpid(child, &status, WNOHANG | __WALL) == child)
            tracer_on_status(tracer, child, status);
        state = breakpoints_keep(trial, &request);
        refusals += state == BREAKPOINT_UNAVAILABLE;
    }
    breakpoints_free(trial);
    tracer_free(tracer);
    kill(child, SIGKILL);
    for (int status = W_STOPCODE(0); WIFSTOPPED(status) && waitpid(child, &status, __WALL) == child;)
        continue;
    return state == BREAKPOINT_HIT;
}
