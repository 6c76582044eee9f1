/* The verdict: summaries and the time go in, and a ruling comes out. Each window has a clock. The strongest
 * reason of a round sets back to zero the clocks of all windows that are shorter than its own, and the first
 * window to run out gives the verdict. */
#pragma once

#include "src/record/verdict.h"
#include "watchdog/evidence/summary.h"
#include "watchdog/judge/policy.h"

/* Each is given once until a main thread moves again. */
enum notice {
    NOTICE_HALFWAY = 1 << 0, /* once for each window */
    NOTICE_SPARED = 1 << 1,  /* the main threads have stood for --stall, but some reason asks for longer */
    NOTICE_UNSEEN = 1 << 2,
    NOTICE_SILENT = 1 << 3,    /* once for a silence */
    NOTICE_RECOVERED = 1 << 4, /* after any of these but a silence, or after a verdict */
};

struct sign_of_life {
    struct sign sign;
    bool is_side;
    int64_t time_us;
};

struct ruling {
    enum verdict verdict; /* VERDICT_NONE until a window has passed */
    enum verdict pending; /* what is coming if nothing changes, or VERDICT_NONE */
    int64_t due_in_us;
    int64_t window_us;
    int64_t quiet_us; /* since the last work that was shown or presumed */
    int64_t still_us; /* since a main thread last moved */
    int64_t silent_us;
    int64_t cleared_us; /* errors up to this time no longer stand */
    enum reason reason; /* the strongest within the last window; it names what holds the clocks */
    enum window window; /* that reason's */
    enum reason unseen; /* or REASON_NONE */
    struct sign_of_life last;
    bool counts_progress_lines; /* and no others, against --silence */
    bool has_ranks;             /* or only a script is left */
    bool waits_outside_mpi;
    bool suspect;
    unsigned notices;
};

/* For the report. */
struct statistics {
    int64_t
        longest_us[WINDOW_COUNT]; /* how far each clock has run: a shorter window would have reaped the job */
    int64_t longest_silence_us;
    int64_t strongest_us[REASON_COUNT]; /* for how long each reason was the strongest */
};

/* Of a reason, as the strongest, since the main threads have stood still. */
struct recurrence {
    int64_t last_us;
    int64_t pause_us; /* the longest so far */
};

struct judge {
    struct policy policy;
    struct statistics statistics;
    int64_t started_us;
    int64_t output_us;
    /* Since when each has run without a break, or 0. */
    int64_t clocks_us[WINDOW_COUNT];
    int64_t quiet_us;
    int64_t still_us;
    int64_t cut_off_us; /* quiet, with a node unreachable */
    int64_t error_us;

    int64_t cleared_us;
    int64_t launch_ended_us;  /* errors up to this time were those of a launch that is over */
    int64_t program_ended_us; /* the same for a program that came and went, unless a live one printed them */
    int64_t done_cleared_us;
    int64_t snoozed_until_us;
    bool deadlock_is_proven; /* by the wait-for graph. Our caller sets it, and it holds until the job moves */
    struct output_sample output;
    struct sign_of_life last;
    enum reason reason;
    enum window window;
    int64_t reason_us;
    struct recurrence recurrences[REASON_COUNT];

    unsigned noticed;
    unsigned halfway_windows; /* a bit for each that was warned of */
    bool warned_of_side_work;
    bool warned_of_nodes; /* by our caller, who has said that some cannot be watched */
    bool ruled;
};

struct judge judge_start(const struct policy *policy, int64_t now_us);
struct ruling judge_update(struct judge *judge, const struct summary *whole);

/* The last GAP_US did not count, because we or the job were suspended. */
void judge_skip(struct judge *judge, int64_t gap_us);

/* The launch that printed its last line was ended, and the script goes on. What the launcher says as it
 * dies is no error of the next step. */
void judge_start_over(struct judge *judge, int64_t now_us);

/* No verdict but time-limit before UNTIL_US. */
void judge_snooze(struct judge *judge, int64_t until_us);
