#include "src/base/duration.h"

#include "tests/unit/unit.h"

TEST(durations_are_read_as_typed)
{
    static const struct {
        const char *text;
        int64_t milliseconds;
    } cases[] = {{"90", 90000},        {"90s", 90000},    {"1.5m", 90000},    {"2h", 7200000},
                 {"1:30:00", 5400000}, {"1:30", 90000},   {" 2 H ", 7200000}, {".25", 250},
                 {"1h30m", 5400000},   {"3d", 259200000}, {"0", 0},           {"48:00:00", 172800000}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t us = -1;
        CU_ASSERT(duration_parse(cases[i].text, &us, NULL));
        CU_ASSERT_EQUAL(us, cases[i].milliseconds * MILLISECOND_US);
    }
    int64_t us;
    CU_ASSERT(duration_parse("OFF", &us, NULL) && us == DURATION_OFF);
}

TEST(bad_durations_are_refused_and_change_nothing)
{
    static const char *const cases[] = {"",    "-1",  "1x",   "m",   "1m30",    "1s1m", "1:60",  "1::2", ":",
                                        "nan", "1e3", "0x10", "1..", "1:2:3:4", "5ms",  "9999d", "1,5m"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        int64_t us = 7;
        CU_ASSERT(!duration_parse(cases[i], &us, &error) && us == 7);
        CU_ASSERT(error && strstr(error->message, cases[i]));
    }
}

TEST(an_age_needs_a_unit_unless_it_is_zero)
{
    int64_t us = 7;
    CU_ASSERT(!duration_parse_age("30", &us, NULL) && !duration_parse_age(" 1.5 ", &us, NULL) && us == 7);
    CU_ASSERT(duration_parse_age("30s", &us, NULL) && us == 30 * SECOND_US);
    CU_ASSERT(duration_parse_age("1:30", &us, NULL) && us == 90 * SECOND_US);
    CU_ASSERT(duration_parse_age("0", &us, NULL) && us == 0);
}

TEST(a_formatted_duration_reads_back_nearly_equal)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 5000; i++) {
        int64_t us = (int64_t)g_rand_int(random) >> g_rand_int_range(random, 0, 20) << 6;
        g_autofree char *text = duration_format(us);
        int64_t back = -1;
        CU_ASSERT_FATAL(duration_parse(text, &back, NULL));
        CU_ASSERT_FATAL(ABS(back - us) <= (us >= 3599 * SECOND_US ? 60 * SECOND_US : SECOND_US));
    }
}
