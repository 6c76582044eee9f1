/* What an attempt did over time, at a size that grows with neither its length nor, past 1,024, its ranks.
 * Pure: the time is passed in. */
#pragma once

#include "src/record/json.h"

struct timeline;

struct timeline_round {
    int64_t now_us;
    int64_t output_bytes; /* so far */
    int64_t error_us;     /* when the last error was read, or 0 */
    bool quiet;
};

struct timeline *timeline_new(int64_t now_us);
void timeline_free(struct timeline *timeline);

/* RANK has used so many CORES since the last round. */
void timeline_note_rank(struct timeline *timeline, int rank, double cores);
void timeline_end_round(struct timeline *timeline, struct timeline_round round);

/* Nothing was seen for GAP_US since the last round. */
void timeline_skip(struct timeline *timeline, int64_t gap_us);

/* The report's list of strips: the whole run and, if that has grown coarse, its last minutes. */
json_t *timeline_to_json(const struct timeline *timeline);
