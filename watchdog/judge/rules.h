/* The table that says how long each reason is worth waiting for. A test holds doc/maintainers/rules.md to it.
 */
#pragma once

#include <stddef.h>

#include "watchdog/evidence/reason.h"

enum window {
    WINDOW_NONE, /* the reason counts for nothing */
    WINDOW_DEADLOCK,
    WINDOW_AFTER_ERROR,
    WINDOW_STALL,
    WINDOW_NAP,
    WINDOW_SLOW,
    WINDOW_NEVER,
    WINDOW_COUNT,
};

/* What the job has printed, and not yet made up for. */
enum situation {
    SITUATION_PLAIN,
    SITUATION_DOUBTFUL_ERROR, /* a line that healthy jobs print too */
    SITUATION_ERROR,
    SITUATION_DONE,
    SITUATION_COUNT,
};

struct rule {
    reason_set reasons;
    enum window windows[SITUATION_COUNT];
};

/* The strongest first. Every reason is in one row. */
extern const struct rule rules[];
extern const size_t rules_count;

/* Such as "after-error", which is its option too. */
const char *rules_window_name(enum window window);

/* Such as "side-activity", as in the report. NULL for REASON_NONE. */
const char *rules_reason_name(enum reason reason);

/* Why it is worth waiting for, such as "it is waiting for storage". NULL for one that needs no words. */
const char *rules_reason_text(enum reason reason);
