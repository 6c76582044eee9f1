#include "src/report/history/history_view.h"

#include <inttypes.h>

#include "src/queue/client/status/phrase.h"
#include "src/queue/client/table.h"
#include "src/queue/protocol/wire.h"
#include "src/report/history/history.h"

#define MOST_SPARED_SHOWN 10

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static int decimals(double hours)
{
    return hours < 1 ? 3 : hours < 100 ? 1 : 0;
}

static void add_losses(struct screen *screen, const json_t *group)
{
    double stuck = wire_number(group, "stuck_core_hours");
    double reaped = wire_number(group, "reaped_core_hours");
    screen_paragraph(screen, "  lost     ", STYLE_PLAIN,
                     "%.*f core-hours stuck before reaping, of %.*f that the reaped attempts used",
                     decimals(stuck), stuck, decimals(reaped), reaped);
    g_autoptr(GString) text = g_string_new(NULL);
    const json_t *nodes = json_object_get(group, "worst_nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        g_string_append_printf(text, "%s%s (%" PRId64 " of %" PRId64 ")", i ? ", " : "",
                               json_get_text(node, "host"), wire_integer(node, "stalls"),
                               wire_integer(node, "attempts"));
    }
    if (text->len > 0)
        screen_paragraph(screen, "  worst    ", STYLE_PLAIN, "%s", text->str);
}

static void add_spared(struct screen *screen, const json_t *group)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const json_t *spared = json_object_get(group, "spared");
    int64_t count = wire_integer(group, "spared_count");
    for (size_t i = 0; i < MIN(json_array_size(spared), MOST_SPARED_SHOWN); i++) {
        const json_t *job = json_array_get(spared, i);
        g_autofree char *id = g_strdup_printf("job %" PRId64, wire_integer(job, "id"));
        g_string_append_printf(text, "%s%s (%s)", i ? ", " : "",
                               json_get_text(job, "file") ? json_get_text(job, "file") : id,
                               json_get_text(job, "verdict"));
    }
    screen_paragraph(screen, "  dry run  ", STYLE_WARNING,
                     "would have killed %" PRId64 " that finished: %s%s", count, text->str,
                     count > MOST_SPARED_SHOWN ? ", ..." : "");
}

static char *window_text(const json_t *seconds)
{
    return json_is_number(seconds) ? phrase_seconds(json_number_value(seconds)) : g_strdup("off");
}

static void add_windows(struct screen *screen, const json_t *group)
{
    static const struct table_column columns[] = {{.title = "WINDOW"},
                                                  {"LONGEST SPELL", .numeric = true},
                                                  {"DEFAULT", .numeric = true},
                                                  {"SUGGESTED", .numeric = true}};
    int64_t healthy = wire_integer(group, "healthy_runs");
    screen_paragraph(screen, "  quiet    ", STYLE_PLAIN, "in %" PRId64 " healthy run%s%s", healthy,
                     plural(healthy),
                     healthy < HISTORY_ENOUGH_RUNS ? ", too few to suggest a shorter window:" : ":");
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns));
    json_t *windows = json_object_get(group, "windows");
    for (void *item = json_object_iter(windows); item; item = json_object_iter_next(windows, item)) {
        const json_t *window = json_object_iter_value(item);
        const json_t *suggested = json_object_get(window, "suggested");
        table_take(table, STYLE_PLAIN, g_strconcat("--", json_object_iter_key(item), NULL));
        table_take(table, STYLE_PLAIN, window_text(json_object_get(window, "longest")));
        table_take(table, STYLE_PLAIN, window_text(json_object_get(window, "default")));
        table_take(table,
                   json_equal(suggested, json_object_get(window, "default")) ? STYLE_PLAIN : STYLE_WARNING,
                   window_text(suggested));
    }
    table_render(table, screen, 11);
}

void history_view(struct screen *screen, const json_t *group)
{
    int64_t jobs = wire_integer(group, "jobs");
    int64_t attempts = wire_integer(group, "attempts");
    screen_paragraph(screen, "", STYLE_TITLE,
                     "%s: %" PRId64 " job%s; %" PRId64 " of %" PRId64 " attempt%s stalled (%.1f%%)",
                     json_get_text(group, "name"), jobs, plural(jobs), wire_integer(group, "stalls"),
                     attempts, plural(attempts), 100 * wire_number(group, "stall_rate"));
    if (wire_integer(group, "stalls") > 0)
        add_losses(screen, group);
    int64_t failures = wire_integer(group, "failures");
    if (failures > 0)
        screen_paragraph(screen, "  failed   ", STYLE_PLAIN, "%" PRId64 " attempt%s ended with an error",
                         failures, plural(failures));
    if (wire_integer(group, "spared_count") > 0)
        add_spared(screen, group);
    if (wire_integer(group, "healthy_runs") > 0)
        add_windows(screen, group);
}
