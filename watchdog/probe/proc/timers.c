#include "watchdog/probe/proc/timers.h"

#include <linux/futex.h>
#include <time.h>

#include "src/base/duration.h"

enum form {
    FORM_TIMESPEC,
    FORM_TIMEVAL,
    FORM_MILLISECONDS,
};

static const struct {
    long number;
    int argument;
    enum form form;
} limits[] = {
    {SYS_nanosleep, 0, FORM_TIMESPEC},    {SYS_clock_nanosleep, 2, FORM_TIMESPEC},
    {SYS_futex, 3, FORM_TIMESPEC},        {SYS_ppoll, 2, FORM_TIMESPEC},
    {SYS_pselect6, 4, FORM_TIMESPEC},     {SYS_rt_sigtimedwait, 2, FORM_TIMESPEC},
    {SYS_semtimedop, 3, FORM_TIMESPEC},   {SYS_epoll_pwait, 3, FORM_MILLISECONDS},
    {TIMERS_POLL, 2, FORM_MILLISECONDS},
#ifdef SYS_epoll_pwait2
    {SYS_epoll_pwait2, 3, FORM_TIMESPEC},
#endif
#ifdef SYS_select
    {SYS_select, 4, FORM_TIMEVAL},        {SYS_epoll_wait, 3, FORM_MILLISECONDS},
#endif
};

static int64_t microseconds(int64_t seconds, int64_t rest_us)
{
    return seconds < DURATION_OFF / SECOND_US / 2 ? MAX(seconds, 0) * SECOND_US + CLAMP(rest_us, 0, SECOND_US)
                                                  : DURATION_OFF / 2;
}

/* What the clock shows now if the call's limit is a point in time, and 0 if it is a length. */
static int64_t origin_of(const struct procfile_syscall *call)
{
    const uint64_t *arguments = call->arguments;
    clockid_t clock;
    if (call->number == SYS_clock_nanosleep && (arguments[1] & TIMER_ABSTIME))
        clock = (clockid_t)arguments[0];
    else if (call->number == SYS_futex && ((int)arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT)
        clock = arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    else
        return 0;
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? microseconds(now.tv_sec, now.tv_nsec / 1000) : DURATION_OFF;
}

int64_t timers_of_call(int pid, const struct procfile_syscall *call)
{
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        if (limits[i].number != call->number)
            continue;
        uint64_t argument = call->arguments[limits[i].argument];
        if (limits[i].form == FORM_MILLISECONDS)
            return (int)argument < 0 ? 0 : MAX((int)argument * MILLISECOND_US, TIMER_UNKNOWN);
        struct timespec limit;
        if (!argument)
            return 0;
        if (procfile_memory(pid, argument, &limit, sizeof limit) != sizeof limit)
            return TIMER_UNKNOWN;
        int64_t rest_us = limits[i].form == FORM_TIMEVAL ? limit.tv_nsec : limit.tv_nsec / 1000;
        int64_t left_us = microseconds(limit.tv_sec, rest_us) - origin_of(call);
        return MAX(left_us, TIMER_UNKNOWN);
    }
    return call->number == SYS_restart_syscall ? TIMER_UNKNOWN : 0;
}
