#include "watchdog/report/timeline.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/record/heat.h"

#define COLUMNS 200
#define MOST_ROWS 1024
#define FIRST_STEP_US (250 * MILLISECOND_US)
/* Its 200 columns hold the default --stall, and the work before it. */
#define RECENT_STEP_US (5 * SECOND_US)

/* A mean over time. Both add up when two columns become one. */
struct cell {
    float sum;
    float seconds;
};

/* The rows of ranks follow these. */
enum lane {
    LANE_OUTPUT, /* its sum is in bytes, and likewise the next counts rounds */
    LANE_ERRORS,
    LANE_QUIET,
    LANE_COUNT,
};

struct strip {
    int64_t from_us;
    int64_t step_us;
    double output_before;
    GArray *lanes; /* of COLUMNS cells each */
};

struct timeline {
    int64_t started_us;
    int64_t seen_until_us;
    struct timeline_round last;
    int ranks_a_row;
    GArray *least; /* of double: this round's least busy rank of each row, or -1 */
    struct strip whole;
    struct strip recent;
};

static struct cell *lane_of(const struct strip *strip, unsigned lane)
{
    return &g_array_index(strip->lanes, struct cell, (size_t)lane * COLUMNS);
}

static struct strip strip_start(int64_t now_us, int64_t step_us)
{
    GArray *lanes = g_array_new(FALSE, TRUE, COLUMNS * sizeof(struct cell));
    return (struct strip){now_us, step_us, 0, g_array_set_size(lanes, LANE_COUNT)};
}

struct timeline *timeline_new(int64_t now_us)
{
    struct timeline *timeline = g_new(struct timeline, 1);
    *timeline = (struct timeline){.started_us = now_us,
                                  .seen_until_us = now_us,
                                  .last = {.now_us = now_us},
                                  .ranks_a_row = 1,
                                  .least = g_array_new(FALSE, FALSE, sizeof(double)),
                                  .whole = strip_start(now_us, FIRST_STEP_US),
                                  .recent = strip_start(now_us, RECENT_STEP_US)};
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    g_array_unref(timeline->least);
    g_array_unref(timeline->whole.lanes);
    g_array_unref(timeline->recent.lanes);
    g_free(timeline);
}

static double mean_of(struct cell cell)
{
    return cell.seconds > 0 ? cell.sum / cell.seconds : -1;
}

/* The one rank that sleeps among many that spin is what a reader looks for. */
static bool is_less_busy(double cores, double than)
{
    return cores >= 0 && (than < 0 || cores < than);
}

static void halve_rows(struct strip *strip)
{
    unsigned rows = strip->lanes->len - LANE_COUNT;
    for (unsigned row = 0; row < rows; row++) {
        const struct cell *from = lane_of(strip, LANE_COUNT + row);
        struct cell *into = lane_of(strip, LANE_COUNT + row / 2);
        for (int column = 0; column < COLUMNS; column++)
            if (row % 2 == 0 || is_less_busy(mean_of(from[column]), mean_of(into[column])))
                into[column] = from[column];
    }
    g_array_set_size(strip->lanes, LANE_COUNT + (rows + 1) / 2);
}

static void double_ranks_a_row(struct timeline *timeline)
{
    double *least = &g_array_index(timeline->least, double, 0);
    for (unsigned row = 0; row < timeline->least->len; row++)
        if (row % 2 == 0 || is_less_busy(least[row], least[row / 2]))
            least[row / 2] = least[row];
    g_array_set_size(timeline->least, (timeline->least->len + 1) / 2);
    halve_rows(&timeline->whole);
    halve_rows(&timeline->recent);
    timeline->ranks_a_row *= 2;
}

void timeline_note_rank(struct timeline *timeline, int rank, double cores)
{
    rank = MAX(rank, 0);
    while (rank / timeline->ranks_a_row >= MOST_ROWS)
        double_ranks_a_row(timeline);
    unsigned row = (unsigned)(rank / timeline->ranks_a_row);
    while (timeline->least->len <= row)
        g_array_append_val(timeline->least, (double){-1});
    double *least = &g_array_index(timeline->least, double, row);
    if (is_less_busy(cores, *least))
        *least = cores;
}

static void double_step(struct strip *strip)
{
    for (unsigned lane = 0; lane < strip->lanes->len; lane++) {
        struct cell *cells = lane_of(strip, lane);
        for (size_t i = 0; i < COLUMNS / 2; i++)
            cells[i] = (struct cell){cells[2 * i].sum + cells[2 * i + 1].sum,
                                     cells[2 * i].seconds + cells[2 * i + 1].seconds};
        memset(cells + COLUMNS / 2, 0, COLUMNS / 2 * sizeof *cells);
    }
    strip->step_us *= 2;
}

static void slide(struct strip *strip, int64_t columns)
{
    size_t dropped = (size_t)MIN(columns, COLUMNS);
    for (size_t i = 0; i < dropped; i++)
        strip->output_before += lane_of(strip, LANE_OUTPUT)[i].sum;
    for (unsigned lane = 0; lane < strip->lanes->len; lane++) {
        struct cell *cells = lane_of(strip, lane);
        memmove(cells, cells + dropped, (COLUMNS - dropped) * sizeof *cells);
        memset(cells + COLUMNS - dropped, 0, dropped * sizeof *cells);
    }
    strip->from_us += columns * strip->step_us;
}

static int64_t column_at(const struct strip *strip, int64_t time_us)
{
    return MAX(time_us - strip->from_us, 0) / strip->step_us;
}

static void add_to(struct cell *cell, double value, double seconds)
{
    *cell = (struct cell){cell->sum + (float)(value * seconds), cell->seconds + (float)seconds};
}

static void add_round(struct strip *strip, const struct timeline *timeline, struct timeline_round round)
{
    const GArray *least = timeline->least;
    int64_t last = column_at(strip, round.now_us);
    g_array_set_size(strip->lanes, LANE_COUNT + least->len);
    lane_of(strip, LANE_OUTPUT)[last].sum += (float)MAX(round.output_bytes - timeline->last.output_bytes, 0);
    if (round.error_us > timeline->last.error_us)
        lane_of(strip, LANE_ERRORS)[MIN(column_at(strip, round.error_us), last)].sum++;
    for (int64_t column = column_at(strip, timeline->seen_until_us); column <= last; column++) {
        int64_t start_us = strip->from_us + column * strip->step_us;
        double seconds = duration_seconds(MIN(round.now_us, start_us + strip->step_us) -
                                          MAX(timeline->seen_until_us, start_us));
        add_to(&lane_of(strip, LANE_QUIET)[column], round.quiet, seconds);
        for (unsigned row = 0; row < least->len; row++)
            if (g_array_index(least, double, row) >= 0)
                add_to(&lane_of(strip, LANE_COUNT + row)[column], g_array_index(least, double, row), seconds);
    }
}

void timeline_end_round(struct timeline *timeline, struct timeline_round round)
{
    timeline->seen_until_us = MIN(timeline->seen_until_us, round.now_us);
    while (column_at(&timeline->whole, round.now_us) >= COLUMNS)
        double_step(&timeline->whole);
    if (column_at(&timeline->recent, round.now_us) >= COLUMNS)
        slide(&timeline->recent, column_at(&timeline->recent, round.now_us) - COLUMNS + 1);
    add_round(&timeline->whole, timeline, round);
    add_round(&timeline->recent, timeline, round);
    for (unsigned row = 0; row < timeline->least->len; row++)
        g_array_index(timeline->least, double, row) = -1;
    timeline->last = round;
    timeline->seen_until_us = round.now_us;
}

void timeline_skip(struct timeline *timeline, int64_t gap_us)
{
    timeline->seen_until_us += gap_us;
}

static json_t *letters_of(const struct cell *cells, size_t count)
{
    char letters[COLUMNS];
    for (size_t i = 0; i < count; i++)
        letters[i] = (char)(cells[i].seconds > 0 ? heat_letter(mean_of(cells[i])) : HEAT_UNSEEN);
    return json_stringn(letters, count);
}

static json_t *strip_to_json(const struct strip *strip, const struct timeline *timeline)
{
    size_t count = (size_t)column_at(strip, timeline->last.now_us) + 1;
    json_t *cpu = json_array();
    for (unsigned lane = LANE_COUNT; lane < strip->lanes->len; lane++)
        json_array_append_new(cpu, letters_of(lane_of(strip, lane), count));
    json_t *output = json_array();
    json_t *errors = json_array();
    double bytes = strip->output_before;
    for (size_t i = 0; i < count; i++) {
        bytes += lane_of(strip, LANE_OUTPUT)[i].sum;
        json_array_append_new(output, json_integer((json_int_t)bytes));
        if (lane_of(strip, LANE_ERRORS)[i].sum > 0)
            json_array_append_new(errors, json_integer((json_int_t)i));
    }
    return json_pack("{so so so si so so so so}", "from", json_seconds(strip->from_us - timeline->started_us),
                     "until", json_seconds(timeline->last.now_us - timeline->started_us), "step",
                     json_seconds(strip->step_us), "ranks_a_row", timeline->ranks_a_row, "cpu", cpu, "quiet",
                     letters_of(lane_of(strip, LANE_QUIET), count), "output", output, "errors", errors);
}

json_t *timeline_to_json(const struct timeline *timeline)
{
    json_t *strips = json_array();
    if (!timeline || timeline->last.now_us == timeline->started_us)
        return strips;
    json_array_append_new(strips, strip_to_json(&timeline->whole, timeline));
    if (timeline->whole.step_us > 2 * RECENT_STEP_US)
        json_array_append_new(strips, strip_to_json(&timeline->recent, timeline));
    return strips;
}
