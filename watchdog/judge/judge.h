/* The verdict: summaries and the time go in, and a ruling comes out. doc/verdicts.md gives the rules. */
#pragma once

#include "src/base/settings.h"
#include "src/record/verdict.h"
#include "watchdog/evidence/summary.h"

struct policy {
    int64_t deadlock_us;
    int64_t after_error_us;
    int64_t stall_us;
    int64_t slow_us;
    int64_t silence_us;
    int64_t time_us;
    int64_t lost_after_us;
};

/* How often to sample, so that a verdict is late by at most 3 s or a tenth of its window. */
struct pace {
    int64_t alive_us;
    int64_t quiet_us;
    int64_t stack_delay_us; /* after new output */
    int64_t window_us;      /* the shortest */
};

/* Each is given once for a spell without progress. */
enum notice {
    NOTICE_HALFWAY = 1 << 0,
    NOTICE_EXCUSED = 1 << 1,
    NOTICE_UNSEEN = 1 << 2,
    NOTICE_SILENT = 1 << 3,    /* once for a silence */
    NOTICE_DEFERRED = 1 << 4,  /* the window has passed, but not every call has been watched */
    NOTICE_RECOVERED = 1 << 5, /* after any of these but a silence, or after a verdict */
};

struct ruling {
    enum verdict verdict; /* VERDICT_NONE until a window has passed */
    enum verdict pending; /* what is coming if nothing changes, or VERDICT_NONE */
    int64_t due_in_us;
    int64_t window_us;
    int64_t quiet_us; /* since the last progress that was shown or presumed */
    int64_t silent_us;
    int64_t cleared_us; /* errors up to this time no longer stand */
    enum excuse excuse;
    enum unseen unseen;
    bool suspect;
    bool deferred;
    unsigned notices;
};

/* How far the clock of each window has run at most: a shorter window would have reaped the job. */
struct spells {
    int64_t deadlock_us;
    int64_t after_error_us;
    int64_t stall_us;
    int64_t slow_us;
    int64_t silence_us;
};

struct judge {
    struct policy policy;
    struct spells longest;
    int64_t started_us;
    int64_t output_us;
    /* Since when each has held without a break, or 0. */
    int64_t quiet_us;     /* no progress seen */
    int64_t stuck_us;     /* and no evidence missing */
    int64_t still_us;     /* and not even a repeated line */
    int64_t unexcused_us; /* and no excuse */
    int64_t held_us;      /* stuck, with every rank held and no excuse */
    int64_t cut_off_us;   /* quiet, with a node unreachable */
    int64_t error_us;
    int64_t cleared_us;
    int64_t done_cleared_us;
    int64_t snoozed_until_us;
    struct output_sample output;
    unsigned noticed;
    bool ruled;
};

struct policy judge_policy(const struct settings *settings);
struct pace judge_pace(const struct policy *policy);

struct judge judge_start(const struct policy *policy, int64_t now_us);
struct ruling judge_update(struct judge *judge, const struct summary *summary);

/* The last GAP_US did not count, because we or the job were suspended. */
void judge_skip(struct judge *judge, int64_t gap_us);

/* The launch that printed its last line was ended, and the script goes on. What the launcher says as it
 * dies is no error of the next step. */
void judge_start_over(struct judge *judge, int64_t now_us);

/* No verdict but time-limit before UNTIL_US. */
void judge_snooze(struct judge *judge, int64_t until_us);
