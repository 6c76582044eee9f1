/* What the job's output and its other writes say. A pipe does not tell who wrote into it, so lines are
 * matched with the threads whose counters moved at about that time. */
#pragma once

#include "watchdog/evidence/round.h"

struct output_history {
    struct output_sample seen;
    int64_t sampled_us;
    struct writers last; /* the latest writer of each kind */
    int64_t main_wrote_us;
    int64_t side_wrote_us;
    int64_t unclaimed_us;    /* a new line came, and nobody was seen to write; or 0 */
    int64_t work_us;         /* the last new line of a main thread */
    int64_t written_by_live; /* since a program of the script last ended */

    /* Writes that the output explains are judged by their lines. The rest went to files. */
    int64_t sampled_bytes;
    int64_t sampled_library_lines;
    int64_t unexplained;
    int64_t unexplained_us;
    int64_t credit; /* output that no write has claimed yet */
    int64_t credit_us;
};

/* Call it after the counters, which name the writers. */
void output_assess(struct output_history *history, const struct round *round);

/* Whether OUTPUT shows work without a sample. If so, it is noted in SUMMARY. */
bool output_quick_check(struct output_history *history, const struct pace *pace,
                        const struct output_sample *output, int64_t now_us, struct summary *summary);

/* Whether a main thread has printed so lately that the job's stacks are left alone. */
bool output_is_recent(const struct output_history *history, const struct pace *pace, int64_t now_us);
