#include "src/report/history/summary_table.h"

#include <string.h>

#include "src/queue/client/status/phrase.h"
#include "src/queue/protocol/wire.h"

const struct summary_column summary_worst_columns[] = {
    {"Job", "id", CELL_JOB, 0},
    {"User", "user", CELL_TEXT, 0},
    {"Account", "account", CELL_TEXT, 4},
    {"Name", "name", CELL_TEXT, 1},
    {"Program", "program", CELL_TEXT, 3},
    {"Ended", "ended", CELL_TIME, 5},
    {"Verdict", "verdict", CELL_TEXT, 0},
    {"Cores", "cores", CELL_COUNT, 2},
    {"Hung for", "quiet", CELL_SECONDS, 0},
    {"Lost", "lost_core_hours", CELL_HOURS, 0},
    {0},
};

const struct summary_column summary_spared_columns[] = {
    {"Job", "id", CELL_JOB, 0},
    {"User", "user", CELL_TEXT, 0},
    {"Name", "name", CELL_TEXT, 1},
    {"Program", "program", CELL_TEXT, 3},
    {"Ended", "ended", CELL_TIME, 5},
    {"Verdict", "verdict", CELL_TEXT, 0},
    {"Outcome", "outcome", CELL_TEXT, 0},
    {"Paused for", "quiet", CELL_SECONDS, 0},
    {"Used", "watched_core_hours", CELL_HOURS, 2},
    {0},
};

const struct summary_column summary_breakdown_columns[] = {
    {NULL, "name", CELL_TEXT, 0},
    {"Jobs", "jobs", CELL_COUNT, 0},
    {"Hung", "hung_jobs", CELL_COUNT, 0},
    {"Spared", "spared_finished", CELL_SPARED, 2},
    {"Watched", "watched_core_hours", CELL_HOURS, 0},
    {"Lost", "lost_core_hours", CELL_HOURS, 0},
    {"Share", "lost_core_hours", CELL_SHARE, 1},
    {"Worst job", "worst_job", CELL_TEXT, 3},
    {0},
};

static char *with_commas(double number, int decimals)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    char format[] = {'%', '.', (char)('0' + decimals), 'f', '\0'};
    GString *text = g_string_new(g_ascii_formatd(digits, sizeof digits, format, number));
    for (gssize at = (gssize)strcspn(text->str, ".") - 3; at > 0; at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, FALSE);
}

char *summary_number(const json_t *row, const char *key)
{
    double number = wire_number(row, key);
    bool whole = json_is_integer(json_object_get(row, key)) || number == 0 || number >= 100;
    return with_commas(number, whole ? 0 : number < 1 ? 3 : 1);
}

char *summary_share(const json_t *row)
{
    double watched = wire_number(row, "watched_core_hours");
    g_autofree char *percent =
        with_commas(watched > 0 ? 100 * wire_number(row, "lost_core_hours") / watched : 0, 1);
    return g_strconcat(percent, "%", NULL);
}

static char *to_the_minute(const json_t *unix_time)
{
    g_autofree char *time = phrase_time(unix_time);
    return time ? g_strndup(time, strlen(time) - strlen(":00")) : g_strdup("");
}

char *summary_scope(const json_t *summary)
{
    g_autofree char *jobs = summary_number(summary, "jobs");
    g_autofree char *from = to_the_minute(json_object_get(summary, "from"));
    g_autofree char *until = to_the_minute(json_object_get(summary, "until"));
    const char *plural = wire_integer(summary, "jobs") == 1 ? "" : "s";
    return *from ? g_strdup_printf("%s job%s, from %s to %s", jobs, plural, from, until)
                 : g_strdup_printf("%s job%s", jobs, plural);
}

char *summary_cell(const struct summary_column *column, const json_t *row)
{
    const char *text = json_get_text(row, column->key);
    switch (column->cell) {
    case CELL_JOB:
        return wire_integer(row, "restarts") > 0
                   ? g_strdup_printf("%s (restart %" G_GINT64_FORMAT ")", text, wire_integer(row, "restarts"))
                   : g_strdup(text);
    case CELL_TEXT:
        return g_strdup(text ? text : "");
    case CELL_TIME:
        return to_the_minute(json_object_get(row, column->key));
    case CELL_SECONDS:
        return phrase_seconds(wire_number(row, column->key));
    case CELL_SHARE:
        return summary_share(row);
    case CELL_SPARED:
        return with_commas(wire_number(row, "spared_finished") + wire_number(row, "spared_recovered"), 0);
    default:
        return summary_number(row, column->key);
    }
}
