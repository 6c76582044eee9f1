/* Ends everything that belongs to a job, and nothing else. */
#pragma once

#include "src/record/json.h"
#include "watchdog/loop/events.h"
#include "watchdog/probe/proc/roles.h"

struct reaper {
    struct family *family;
    struct roles *roles;
    struct leftovers *leftovers;
    struct events *events;
    const char *marker; /* or NULL, to end only the family as it is */
    int signal;
    int64_t grace_us;
    bool spares_script; /* only launchers and their ranks are ended */
};

struct reaped {
    unsigned ended;
    json_t *survivors; /* pids; the caller frees it */
};

/* Asks the command and the launchers to end, gives them the grace, kills the rest, and removes what they
 * left. It also serves after the command has exited by itself. */
struct reaped reap(const struct reaper *reaper);
