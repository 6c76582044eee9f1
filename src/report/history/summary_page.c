#include "src/report/history/summary_page.h"

#include <string.h>

#include "src/queue/protocol/wire.h"
#include "src/report/history/quota.h"
#include "src/report/history/summary_table.h"
#include "src/report/page/html.h"
#include "src/report/page/page.h"

#define TALLEST_BAR 150

static const char style[] =
    ".totals{display:flex;flex-wrap:wrap;gap:.8em;margin-top:1em}\n"
    ".totals div{flex:1 1 12em;background:#f3f5f7;border-radius:6px;padding:.7em 1em}\n"
    ".totals b{display:block;font-size:1.9em;line-height:1.2}.totals small{display:block;color:#5b6672}\n"
    ".scroll{overflow-x:auto;margin-top:.5em}table{width:100%;font-variant-numeric:tabular-nums}\n"
    "td,th{padding:.25em .6em;white-space:nowrap}th{color:#5b6672;font-size:13px}\n"
    ".list td{border-top:1px solid #e6eaee;max-width:13em;overflow:hidden;text-overflow:ellipsis}\n"
    ".list tr:hover td{background:#f3f5f7}.number{text-align:right}.number+.text{padding-left:2em}\n"
    ".list.by{table-layout:fixed;min-width:54em}.by th:first-child{width:20%}.by "
    "th:nth-last-child(-n+2){width:13%}\n"
    ".bar{background:#d98313;border-radius:2px}.list .bar{height:.7em}\n"
    ".week{table-layout:fixed;min-width:44em}.week td{text-align:center}\n"
    ".week .bars td{vertical-align:bottom;padding-bottom:0;border-bottom:1px solid #5b6672;font-weight:600}\n"
    ".week .bar{width:60%;margin:.2em auto 0;border-radius:3px 3px 0 0}\n";

static void add_total(GString *page, const json_t *summary, const char *key, const char *label,
                      const char *note)
{
    g_autofree char *number = summary_number(summary, key);
    html_add(page, "<div><b>%s</b> %s <small>%s</small></div>\n", number, label, note);
}

static void add_totals(GString *page, const json_t *summary)
{
    g_autofree char *share = summary_share(summary);
    g_autofree char *watched = summary_number(summary, "watched_core_hours");
    g_autofree char *jobs = summary_number(summary, "jobs");
    g_autofree char *recovered = summary_number(summary, "spared_recovered");
    g_autofree char *of_hours = g_strdup_printf("%s of %s watched", share, watched);
    g_autofree char *of_jobs = g_strdup_printf("of %s watched", jobs);
    g_autofree char *more = g_strdup_printf("%s more only recovered", recovered);
    html_add(page, "<div class='totals'>\n");
    add_total(page, summary, "lost_core_hours", "core-hours lost in hangs", of_hours);
    add_total(page, summary, "hung_jobs", wire_integer(summary, "hung_jobs") == 1 ? "job hung" : "jobs hung",
              of_jobs);
    add_total(page, summary, "saveable_core_hours", "that killing would save",
              "lost after a dry run's verdict");
    add_total(page, summary, "spared_finished", "would be killed, but finished", more);
    html_add(page, "</div>\n");
}

/* The sum of all other rows would dwarf the rows above it. */
static bool has_bar(const json_t *row)
{
    return !g_str_equal(html_text(row, "name"), QUOTA_OTHER_NAMES);
}

static double most_lost(const json_t *rows)
{
    double most = G_MINDOUBLE;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (has_bar(json_array_get(rows, i)))
            most = MAX(most, wire_number(json_array_get(rows, i), "lost_core_hours"));
    return most;
}

static void add_week(GString *page, const json_t *days)
{
    static const struct summary_column lines[] = {{"Watched", "watched_core_hours", CELL_HOURS, 0},
                                                  {"Share lost", "lost_core_hours", CELL_SHARE, 0},
                                                  {"Hangs ended", "hangs", CELL_COUNT, 0}};
    double most = most_lost(days);
    html_add(page, "<h2>The last seven days</h2>\n<p class='faint'>Core-hours, on the day on which they were "
                   "spent. The last day is today.</p>\n"
                   "<div class='scroll'><table class='week'><tr class='bars'><th>Lost");
    for (size_t i = 0; i < json_array_size(days); i++) {
        const json_t *day = json_array_get(days, i);
        g_autofree char *lost = summary_number(day, "lost_core_hours");
        html_add(page, "<td>%s<div class='bar' style='height:%.0fpx'></div>", lost,
                 TALLEST_BAR * (wire_number(day, "lost_core_hours") / most));
    }
    html_add(page, "</tr>\n<tr><th>");
    for (size_t i = 0; i < json_array_size(days); i++)
        html_add(page, "<td>%s %s", html_text(json_array_get(days, i), "weekday"),
                 strchr(html_text(json_array_get(days, i), "date"), '-') + 1);
    for (size_t line = 0; line < G_N_ELEMENTS(lines); line++) {
        html_add(page, "</tr>\n<tr class='faint'><th>%s", lines[line].title);
        for (size_t i = 0; i < json_array_size(days); i++) {
            g_autofree char *cell = summary_cell(&lines[line], json_array_get(days, i));
            html_add(page, "<td>%s", cell);
        }
    }
    html_add(page, "</tr></table></div>\n");
}

static const char *class_of(const struct summary_column *column)
{
    return summary_is_numeric(column) ? "number" : "text";
}

static void add_cells(GString *page, const struct summary_column *columns, const json_t *row)
{
    for (const struct summary_column *column = columns; column->key; column++) {
        g_autofree char *cell = summary_cell(column, row);
        if (column->cell == CELL_JOB && json_get_text(row, "page"))
            html_add(page, "<td><a href='%s'>%s</a> ", html_text(row, "page"), cell);
        else if (column->cell == CELL_TEXT)
            html_add(page, "<td class='text' title='%s'>%s ", cell, cell);
        else
            html_add(page, "<td class='%s'>%s ", class_of(column), cell);
    }
}

/* A breakdown has a NAME, and a bar for each row. For a list of jobs, NAME is empty. */
static void add_table(GString *page, const struct summary_column *columns, const char *name,
                      const json_t *rows)
{
    double most = most_lost(rows);
    html_add(page, "<div class='scroll'><table class='list%s'><tr>", *name ? " by" : "");
    for (const struct summary_column *column = columns; column->key; column++) {
        const char *title = column->title ? column->title : name;
        html_add(page, "<th class='%s'>%c%s", class_of(column), g_ascii_toupper(*title), title + 1);
    }
    if (*name)
        html_add(page, "<th>");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        html_add(page, "</tr>\n<tr>");
        add_cells(page, columns, row);
        if (*name && has_bar(row))
            html_add(page, "<td><div class='bar' style='width:%.0f%%'></div>",
                     100 * (wire_number(row, "lost_core_hours") / most));
        else if (*name)
            html_add(page, "<td>");
    }
    html_add(page, "</tr></table></div>\n");
}

static void add_jobs(GString *page, const char *heading, const char *note,
                     const struct summary_column *columns, const json_t *jobs, int64_t count)
{
    html_add(page, "<h2>%s</h2>\n<p class='faint'>%s</p>\n", heading, count ? note : "None.");
    if (count > 0)
        add_table(page, columns, "", jobs);
    if (count > (int64_t)json_array_size(jobs))
        html_add(page, "<p class='faint'>And %" G_GINT64_FORMAT " more.</p>\n",
                 count - (int64_t)json_array_size(jobs));
}

char *summary_page(const json_t *summary)
{
    GString *page = page_open("Hung jobs", style);
    g_autofree char *scope = summary_scope(summary);
    html_add(page, "<p class='faint'>%s.</p>\n", scope);
    if (wire_integer(summary, "passed_over") > 0)
        html_add(page, "<p class='bad'>Files that could not be counted: %" G_GINT64_FORMAT ".</p>\n",
                 wire_integer(summary, "passed_over"));
    add_totals(page, summary);
    add_week(page, json_object_get(summary, "days"));
    add_jobs(page, "The worst jobs",
             "Lost is the core-hours from a job's last progress to its end. A link leads to the job's "
             "post-mortem.",
             summary_worst_columns, json_object_get(summary, "worst_jobs"),
             wire_integer(summary, "hung_jobs"));
    add_jobs(page, "Jobs that would have been killed but went on",
             "A dry run spared them. Give them longer windows, or exempt them, before you turn killing on. "
             "Used is in core-hours.",
             summary_spared_columns, json_object_get(summary, "spared_jobs"),
             wire_integer(summary, "spared_finished") + wire_integer(summary, "spared_recovered"));
    json_t *breakdowns = json_object_get(summary, "by");
    for (void *item = json_object_iter(breakdowns); item && wire_integer(summary, "jobs") > 0;
         item = json_object_iter_next(breakdowns, item)) {
        const char *name = json_object_iter_key(item);
        html_add(page, "<h2>Core-hours by %s</h2>\n", name);
        if (g_str_equal(name, "node"))
            html_add(page, "<p class='faint'>All that a hang lost counts against the nodes of the ranks that "
                           "the others waited for, so a share can pass 100%%.</p>\n");
        add_table(page, summary_breakdown_columns, name, json_object_iter_value(item));
    }
    html_add(page, "</body></html>\n");
    return g_string_free(page, FALSE);
}
