#include "watchdog/judge/rules.h"

#include "tests/unit/unit.h"

TEST(every_reason_has_a_name_and_one_row)
{
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++) {
        int rows = 0;
        for (size_t i = 0; i < rules_count; i++)
            rows += (rules[i].reasons & REASON_BIT(reason)) != 0;
        CU_ASSERT_EQUAL(rows, 1);
        CU_ASSERT_PTR_NOT_NULL(rules_reason_name(reason));
    }
}

/* As the manual writes it, without the first column. */
static char *row_in_markdown(const struct rule *rule)
{
    GString *row = g_string_new(NULL);
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        if (rule->reasons & REASON_BIT(reason))
            g_string_append_printf(row, "%s`%s`", row->len ? ", " : "| ", rules_reason_name(reason));
    for (enum situation situation = 0; situation < SITUATION_COUNT; situation++) {
        enum window window = rule->windows[situation];
        g_string_append_printf(row, window == WINDOW_NONE || window == WINDOW_NEVER ? " | %s" : " | `--%s`",
                               window == WINDOW_NONE ? "does not count" : rules_window_name(window));
    }
    return g_string_free(g_string_append(row, " |"), FALSE);
}

TEST(the_manual_shows_the_same_table)
{
    g_autofree char *page = NULL;
    g_file_get_contents(SRCDIR "/doc/maintainers/rules.md", &page, NULL, NULL);
    const char *table = page ? strstr(page, "| Row | Reasons |") : NULL;
    CU_ASSERT_PTR_NOT_NULL_FATAL(table);
    g_auto(GStrv) lines = g_strsplit(table ? table : "", "\n", 0);
    size_t rows = 0;
    for (char **line = lines + 2; *line && **line == '|'; line++, rows++) {
        g_autofree char *expected = rows < rules_count ? row_in_markdown(&rules[rows]) : NULL;
        ASSERT_TEXT(strchr(*line + 1, '|'), expected);
    }
    CU_ASSERT_EQUAL(rows, rules_count);
}
