/* The table of jobs. */
#include <inttypes.h>

#include "src/backends/names.h"
#include "src/queue/client/status/phrase.h"
#include "src/queue/client/status/view.h"
#include "src/queue/protocol/wire.h"

static const struct table_column columns[] = {
    {"ID", .numeric = true},
    {"STATE", .numeric = false},
    {"LABEL", .narrowest = 14, .indexed = true},
    {"NODE", .narrowest = 12, .optional = 2},
    {"CORES", .numeric = true, .optional = 1},
    {"CPUS", .narrowest = 12, .optional = 4},
    {"PRIO", .numeric = true, .optional = 3},
    {"TRY", .numeric = true, .optional = 2},
    {"TIME", .numeric = true},
    {"SUBMITTED", .optional = 5},
    {"NOTE", .narrowest = VIEW_NARROWEST_NOTE},
    {"COMMAND", .narrowest = 30, .optional = 6},
};

struct table *view_jobs_table(void)
{
    return table_new(columns, G_N_ELEMENTS(columns));
}

static char *number_unless_zero(const json_t *job, const char *key)
{
    int64_t number = wire_integer(job, key);
    return number ? g_strdup_printf("%" PRId64, number) : NULL;
}

static const char *node_of(const json_t *job)
{
    bool in_pool = g_strcmp0(json_get_text(job, "backend"), BACKEND_SSH) == 0;
    return json_get_text(job, in_pool && json_get_text(job, "host") ? "host" : "last_host");
}

void view_jobs_add(struct table *table, const json_t *job, double now)
{
    const char *reason = phrase_reason(job);
    if (!reason && json_is_true(json_object_get(job, "held")))
        reason = "until yactl release";
    table_take(table, STYLE_PLAIN, number_unless_zero(job, "id"));
    table_add(table, phrase_state_style(job), phrase_state(job));
    table_take(table, STYLE_PLAIN, phrase_label(job));
    table_add(table, STYLE_PLAIN, node_of(job));
    table_take(table, STYLE_PLAIN, number_unless_zero(job, "cores"));
    table_add(table, STYLE_PLAIN, json_get_text(job, "cpus"));
    table_take(table, STYLE_PLAIN, number_unless_zero(job, "priority"));
    table_take(table, wire_integer(job, "attempt") > 1 ? STYLE_WARNING : STYLE_PLAIN,
               number_unless_zero(job, "attempt"));
    table_take(table, STYLE_PLAIN, phrase_total_time(job, now));
    table_take(table, STYLE_PLAIN, phrase_time(json_object_get(job, "submitted")));
    table_take(table, phrase_is_running(job) ? STYLE_WARNING : STYLE_PLAIN,
               reason ? g_strdup(reason) : phrase_progress(job, now, true));
    table_take(table, STYLE_FAINT, phrase_command(job));
}
