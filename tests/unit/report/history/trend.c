#include "src/report/history/trend.h"

#include <time.h>

#include "src/queue/protocol/wire.h"
#include "tests/unit/unit.h"

#define HOUR 3600.0
/* 2026-03-30 12:00 in central Europe, whose clocks went forward the day before. */
#define NOON 1774864800.0

TEST(core_hours_count_on_the_local_days_on_which_they_were_spent)
{
    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
    tzset();
    struct trend trend = trend_start(NOON);
    trend_add_attempt(&trend, NOON - 1000 * HOUR, NOON, 2);
    trend_add_hang(&trend, NOON - 13 * HOUR, NOON, 2);
    trend_add_hang(&trend, NOON - 1000 * HOUR, NOON - 999 * HOUR, 2);
    g_autoptr(json_t) days = trend_to_json(&trend);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(days); i++) {
        const json_t *day = json_array_get(days, i);
        g_string_append_printf(text, "%s %g %g %g; ", json_get_text(day, "date"),
                               wire_number(day, "watched_core_hours"), wire_number(day, "lost_core_hours"),
                               wire_number(day, "hangs"));
    }
    ASSERT_TEXT(text->str, "2026-03-24 48 0 0; 2026-03-25 48 0 0; 2026-03-26 48 0 0; 2026-03-27 48 0 0; "
                           "2026-03-28 48 0 0; 2026-03-29 46 2 0; 2026-03-30 24 24 1; ");
}
