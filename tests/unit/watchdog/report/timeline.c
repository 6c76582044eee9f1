#include "watchdog/report/timeline.h"

#include "src/base/duration.h"
#include "tests/unit/unit.h"

static const char *row_of(const json_t *strips, size_t strip, size_t row)
{
    return json_string_value(json_array_get(json_object_get(json_array_get(strips, strip), "cpu"), row));
}

static void end_round(struct timeline *timeline, int64_t milliseconds, int64_t bytes)
{
    timeline_end_round(timeline,
                       (struct timeline_round){milliseconds * MILLISECOND_US, .output_bytes = bytes});
}

TEST(a_cell_is_the_mean_over_its_time_and_a_gap_stays_unseen)
{
    struct timeline *timeline = timeline_new(0);
    timeline_note_rank(timeline, 0, 1);
    timeline_note_rank(timeline, 2, 4.2);
    end_round(timeline, 375, 0);
    timeline_note_rank(timeline, 0, 0);
    end_round(timeline, 750, 0);
    timeline_skip(timeline, 500 * MILLISECOND_US);
    timeline_note_rank(timeline, 0, 0.25);
    end_round(timeline, 1400, 0);
    g_autoptr(json_t) strips = timeline_to_json(timeline);
    CU_ASSERT_EQUAL(json_array_size(strips), 1);
    ASSERT_TEXT(row_of(strips, 0, 0), "uka..f");
    ASSERT_TEXT(row_of(strips, 0, 1), "......");
    ASSERT_TEXT(row_of(strips, 0, 2), "DD....");
    timeline_free(timeline);
}

TEST(one_sleeper_among_5000_ranks_shows_in_its_row)
{
    struct timeline *timeline = timeline_new(0);
    for (int rank = 0; rank < 1000; rank++)
        timeline_note_rank(timeline, rank, rank == 9 ? 0.5 : 1);
    end_round(timeline, 250, 0);
    for (int rank = 0; rank < 5000; rank++)
        timeline_note_rank(timeline, rank, rank == 83 ? 0 : 1);
    end_round(timeline, 499, 0);
    g_autoptr(json_t) strips = timeline_to_json(timeline);
    ASSERT_TEXT(row_of(strips, 0, 9 / 8), "ku");
    ASSERT_TEXT(row_of(strips, 0, 83 / 8), "ua");
    ASSERT_TEXT(row_of(strips, 0, 4999 / 8), ".u");
    CU_ASSERT_PTR_NULL(row_of(strips, 0, 4999 / 8 + 1));
    timeline_free(timeline);
}

TEST(a_year_keeps_its_size_its_output_and_its_last_minutes)
{
    const int64_t hours = 365 * 24L;
    struct timeline *timeline = timeline_new(0);
    for (int64_t hour = 1; hour <= hours; hour++) {
        timeline_note_rank(timeline, 0, 1);
        end_round(timeline, hour * 3600000, hour * 1000);
    }
    timeline_note_rank(timeline, 0, 0);
    end_round(timeline, hours * 3600000 + 14000, hours * 1000);
    g_autoptr(json_t) strips = timeline_to_json(timeline);
    CU_ASSERT_EQUAL_FATAL(json_array_size(strips), 2);
    CU_ASSERT(g_str_has_suffix(row_of(strips, 1, 0), "uuuaaa"));
    for (size_t i = 0; i < 2; i++) {
        const json_t *output = json_object_get(json_array_get(strips, i), "output");
        CU_ASSERT(json_array_size(output) > 100 && json_array_size(output) <= 200);
        CU_ASSERT_EQUAL(json_integer_value(json_array_get(output, json_array_size(output) - 1)),
                        hours * 1000);
    }
    timeline_free(timeline);
}
