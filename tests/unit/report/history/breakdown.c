#include "src/report/history/breakdown.h"

#include "src/queue/protocol/wire.h"
#include "tests/unit/unit.h"

static void add(struct breakdown *breakdown, const char *name, const char *owner, const char *id,
                double hours)
{
    breakdown_add(breakdown, name, owner, id, &(struct figures){.jobs = 1, .lost_core_s = 3600 * hours});
}

static void assert_rows(const struct breakdown *breakdown, size_t most, const char *expected)
{
    g_autoptr(json_t) rows = breakdown_rows(breakdown, most);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_string_append_printf(text, "%s %g %s; ", json_get_text(row, "name"),
                               wire_number(row, "lost_core_hours"), json_get_text(row, "worst_job"));
    }
    ASSERT_TEXT(text->str, expected);
}

TEST(an_owner_with_too_many_names_takes_none_from_others_and_no_hour_is_dropped)
{
    struct breakdown *breakdown = breakdown_new(2);
    add(breakdown, "a", "eve", "1", 1);
    add(breakdown, "b", "eve", "2", 2);
    add(breakdown, "c", "eve", "3", 4);
    add(breakdown, "d", "ada", "4", 8);
    add(breakdown, "d", "eve", "5", 16);
    add(breakdown, "(other)", "ada", "6", 0.5);
    assert_rows(breakdown, 10, "d 24 5; b 2 2; a 1 1; (other) 4.5 3; ");
    assert_rows(breakdown, 1, "d 24 5; (other) 7.5 3; ");
    breakdown_free(breakdown);
}

TEST(a_long_name_is_cut_between_characters)
{
    struct breakdown *breakdown = breakdown_new(2);
    g_autofree char *start = g_strnfill(99, 'x');
    g_autofree char *name = g_strconcat(start, "\u20ac and more", NULL);
    g_autofree char *expected = g_strconcat(start, " 1 7; ", NULL);
    add(breakdown, name, "eve", "7", 1);
    assert_rows(breakdown, 10, expected);
    breakdown_free(breakdown);
}
