/* Ends everything that belongs to a job, and nothing else. */
#pragma once

#include "src/record/json.h"
#include "watchdog/loop/events.h"
#include "watchdog/probe/proc/roles.h"

struct reaper {
    struct proctree *tree;
    struct roles *roles;
    struct leftovers *leftovers;
    struct events *events;
    const char *marker; /* or NULL, to end only the process tree as it is */
    int signal;
    int64_t grace_us;
    bool spares_script; /* only launchers and their ranks are ended */
};

struct reaped {
    unsigned ended;
    json_t *survivors; /* pids; the caller frees it */
};

/* A keeper has every signal blocked, and goes by itself with its last child. */
bool reap_is_keeper(const struct member *member);

/* Refreshes the process tree, continues what is stopped, and returns whether anything of the job is left. */
bool reap_survey(const struct reaper *reaper);

/* Asks the command and the launchers to end, gives them the grace, and kills the rest. It also serves after
 * the command has exited by itself. */
struct reaped reap_processes(const struct reaper *reaper);

/* The same, and removes the files that they left. RECORD is the folder of an attempt whose supervisor has
 * died, or NULL. */
struct reaped reap(const struct reaper *reaper, const char *record);
