#include "watchdog/loop/events.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/duration.h"

#define DISARM_PATIENCE_US (5 * SECOND_US)

/* Returns whether any has ended. */
static bool collect_children(struct events *events)
{
    bool any = false;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        tracer_on_status(events->tracer, pid, status);
        if (WIFSTOPPED(status))
            continue;
        any = true;
        keeper_on_status(&events->keeper, pid, status);
        unwinder_on_exit(events->unwinder, pid);
        if (pid == events->hook) {
            events->hook = 0;
            events->hook_status = status;
        }
    }
    return any;
}

static bool is_job_control(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static void on_signal(struct events *events, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    if (number == SIGCHLD)
        return;
    if (number == SIGNAL_SNOOZE) {
        events->snooze_us = MIN(events->snooze_us + MAX(signal->ssi_int, 0) * SECOND_US, DURATION_OFF);
        return;
    }
    if (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT) {
        events->interrupted_by = number;
        events->interrupted_us = g_get_real_time();
        events->interrupted_at_terminal = signal->ssi_code == SI_KERNEL;
    }
    events->suspend_requested = is_job_control(number) || (events->suspend_requested && number != SIGCONT);
    events->continued |= number == SIGCONT;
    events->dismissed |= number == SIGNAL_DISMISS;
    events->resized |= number == SIGWINCH;
    keeper_forward(&events->keeper, number);
}

static void await_readable(struct pollfd *watched, nfds_t count, int64_t until_us)
{
    int64_t left_us = CLAMP(until_us - g_get_monotonic_time(), 0, 3600 * SECOND_US);
    ppoll(watched, count, &(struct timespec){left_us / SECOND_US, left_us % SECOND_US * 1000}, NULL);
}

static void read_signals(struct events *events)
{
    for (struct signalfd_siginfo signal;
         read(events->signal_setup->signals, &signal, sizeof signal) == sizeof signal;)
        on_signal(events, &signal);
}

void events_wait(struct events *events, int64_t until_us)
{
    struct pollfd watched[] = {{events->signal_setup->signals, POLLIN, 0},
                               {events->keeper.socket, POLLIN, 0},
                               {events->input, POLLIN, 0}};
    await_readable(watched, G_N_ELEMENTS(watched), collect_children(events) ? 0 : until_us);
    keeper_read(&events->keeper);
    read_signals(events);
    collect_children(events);
    /* A SIGSTOP for the command alone is a stall, but programs also stop themselves so after Ctrl-Z. */
    if (events->keeper.stopped_by && events->suspend_requested)
        events->stop_with = is_job_control(events->keeper.stopped_by) ? events->keeper.stopped_by : SIGTSTP;
    events->keeper.stopped_by = 0;
}

static bool guard_thread(int tid, bool armed, void *events)
{
    return keeper_tell(&((struct events *)events)->keeper, armed ? KEEPER_ARMED : KEEPER_DISARMED, tid);
}

/* A starved thread may take seconds to stop, and a round may sample hundreds. */
static bool wait_in_round(int fd, int64_t until_us, void *context)
{
    struct events *events = context;
    struct pollfd watched[] = {{events->signal_setup->signals, POLLIN, 0}, {fd, POLLIN, 0}};
    await_readable(watched, G_N_ELEMENTS(watched), MIN(until_us, events->round_limit_us));
    if (watched[0].revents)
        read_signals(events);
    return g_get_monotonic_time() < events->round_limit_us;
}

void events_open(struct events *events, const struct signal_setup *signal_setup)
{
    *events = (struct events){.signal_setup = signal_setup,
                              .keeper = {.socket = -1},
                              .input = -1,
                              .round_limit_us = INT64_MAX,
                              .tracer = tracer_new(guard_thread, wait_in_round, events),
                              .unwinder = unwinder_new(wait_in_round, events)};
}

/* For a job that outlives us, as after --attach. */
static void disarm_all(struct events *events)
{
    int64_t deadline_us = g_get_monotonic_time() + DISARM_PATIENCE_US;
    while (tracer_has_armed_threads(events->tracer) && g_get_monotonic_time() < deadline_us) {
        events_wait(events, g_get_monotonic_time() + 20 * MILLISECOND_US);
        tracer_tend(events->tracer);
    }
    tracer_force_disarm(events->tracer);
}

void events_close(struct events *events)
{
    disarm_all(events);
    /* No stop reaches a thread in uninterruptible sleep. The keeper waits for it, once we have gone. */
    if (!tracer_has_armed_threads(events->tracer))
        keeper_dismiss(&events->keeper);
    unwinder_free(events->unwinder);
    tracer_free(events->tracer);
}
