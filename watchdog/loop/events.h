/* The supervisor's one place to wait. Whatever else it is doing, signals reach the job, children are
 * collected, and no traced thread is left stopped. */
#pragma once

#include "watchdog/loop/keeper.h"
#include "watchdog/probe/trace/unwinder.h"

struct events {
    const struct signal_setup *signal_setup;
    struct keeper keeper;
    struct tracer *tracer;
    struct unwinder *unwinder;
    pid_t hook; /* a command such as that of --on-stall, or 0 once it has ended */
    int hook_status;
    int input;              /* a descriptor that ends a wait when it is readable, or -1 */
    int64_t round_limit_us; /* past this time, no stack sample waits for a thread or the unwinder */

    /* What has happened. The reader clears what it has dealt with. */
    int interrupted_by;     /* the last signal that asks a program to end */
    int64_t interrupted_us; /* when, in Unix time; the reader leaves it */
    bool interrupted_at_terminal;
    bool suspend_requested; /* by Ctrl-Z or the like, and not continued since */
    int stop_with;          /* the command has stopped so, and we should do the same */
    bool continued;
    bool resized;
    bool dismissed;
    int64_t snooze_us;
};

/* EVENTS must stay where it is. */
void events_open(struct events *events, const struct signal_setup *signal_setup);
void events_close(struct events *events);

/* Returns when anything has happened, and by UNTIL_US at the latest. */
void events_wait(struct events *events, int64_t until_us);
