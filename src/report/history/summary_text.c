#include "src/report/history/summary_text.h"

#include "src/queue/client/table.h"
#include "src/queue/protocol/wire.h"
#include "src/report/history/summary_table.h"

#define NARROWEST_NAME 12

static void add_table(struct screen *screen, const struct summary_column *columns, const char *name,
                      const json_t *rows)
{
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) layout = g_array_new(FALSE, FALSE, sizeof(struct table_column));
    for (const struct summary_column *column = columns; column->key; column++) {
        char *title = g_ascii_strup(column->title ? column->title : name, -1);
        struct table_column shape = {title, summary_is_numeric(column),
                                     column->cell <= CELL_TEXT ? NARROWEST_NAME : 0, column->optional, false};
        g_ptr_array_add(titles, title);
        g_array_append_val(layout, shape);
    }
    g_autoptr(Table) table = table_new(&g_array_index(layout, struct table_column, 0), layout->len);
    for (size_t i = 0; i < json_array_size(rows); i++)
        for (const struct summary_column *column = columns; column->key; column++)
            table_take(table, STYLE_PLAIN, summary_cell(column, json_array_get(rows, i)));
    table_render(table, screen, 2);
}

static void add_totals(struct screen *screen, const json_t *summary)
{
    g_autofree char *scope = summary_scope(summary);
    g_autofree char *hung = summary_number(summary, "hung_jobs");
    g_autofree char *lost = summary_number(summary, "lost_core_hours");
    g_autofree char *watched = summary_number(summary, "watched_core_hours");
    g_autofree char *share = summary_share(summary);
    g_autofree char *saveable = summary_number(summary, "saveable_core_hours");
    g_autofree char *finished = summary_number(summary, "spared_finished");
    g_autofree char *recovered = summary_number(summary, "spared_recovered");
    screen_paragraph(screen, "", STYLE_TITLE, "%s; %s hung", scope, hung);
    screen_paragraph(screen, "  lost     ", STYLE_PLAIN, "%s core-hours in hangs, of %s watched (%s)", lost,
                     watched, share);
    if (wire_number(summary, "saveable_core_hours") > 0)
        screen_paragraph(screen, "  dry run  ", STYLE_PLAIN, "killing would have saved %s of them", saveable);
    bool any_spared =
        wire_integer(summary, "spared_finished") + wire_integer(summary, "spared_recovered") > 0;
    if (any_spared || wire_number(summary, "saveable_core_hours") > 0)
        screen_paragraph(screen, "  spared   ", any_spared ? STYLE_WARNING : STYLE_PLAIN,
                         "would have killed %s that finished, and %s that recovered but did not finish",
                         finished, recovered);
}

static void add_jobs(struct screen *screen, const char *heading, const struct summary_column *columns,
                     const json_t *jobs, int64_t count)
{
    if (json_array_size(jobs) == 0)
        return;
    g_string_append_c(screen->text, '\n');
    screen_paragraph(screen, "", STYLE_TITLE, "%s", heading);
    add_table(screen, columns, NULL, jobs);
    if (count > (int64_t)json_array_size(jobs))
        screen_paragraph(screen, "  ", STYLE_FAINT, "and %" G_GINT64_FORMAT " more; --top N lists N",
                         count - (int64_t)json_array_size(jobs));
}

void summary_text(struct screen *screen, const json_t *summary)
{
    json_t *breakdowns = json_object_get(summary, "by");
    add_totals(screen, summary);
    for (void *item = json_object_iter(breakdowns); item; item = json_object_iter_next(breakdowns, item)) {
        g_string_append_c(screen->text, '\n');
        screen_paragraph(screen, "", STYLE_TITLE, "Core-hours by %s", json_object_iter_key(item));
        add_table(screen, summary_breakdown_columns, json_object_iter_key(item),
                  json_object_iter_value(item));
    }
    if (json_object_size(breakdowns) > 0)
        return;
    add_jobs(screen, "The worst jobs, by core-hours lost", summary_worst_columns,
             json_object_get(summary, "worst_jobs"), wire_integer(summary, "hung_jobs"));
    add_jobs(screen, "Jobs that would have been killed but went on, by core-hours used",
             summary_spared_columns, json_object_get(summary, "spared_jobs"),
             wire_integer(summary, "spared_finished") + wire_integer(summary, "spared_recovered"));
}
