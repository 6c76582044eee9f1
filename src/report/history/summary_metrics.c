#include "src/report/history/summary_metrics.h"

#include "src/queue/protocol/wire.h"

#define HOUR_S 3600

/* All are gauges: they fall when old reports are removed, or leave the span of --since. */
struct metric {
    const char *name;
    const char *key;
    double factor;
    const char *help;
};

static const struct metric figures[] = {
    {"jobs", "jobs", 1, "Jobs watched"},
    {"hung_jobs", "hung_jobs", 1, "Jobs that hung"},
    {"spared_finished_jobs", "spared_finished", 1, "Jobs that would have been killed but finished"},
    {"spared_recovered_jobs", "spared_recovered", 1,
     "Jobs that would have been killed, and that recovered but did not finish"},
    {"watched_core_seconds", "watched_core_hours", HOUR_S, "Core time watched"},
    {"lost_core_seconds", "lost_core_hours", HOUR_S, "Core time lost in hangs"},
    {"saveable_core_seconds", "saveable_core_hours", HOUR_S, "Core time that killing would have saved"},
};

static const struct metric totals_only[] = {
    {"passed_over_files", "passed_over", 1, "Files that could not be counted"},
    {"last_job_timestamp_seconds", "until", 1, "When the latest job ended"},
};

static void add_value(GString *text, const struct metric *metric, const json_t *row)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, "%.13g", metric->factor * wire_number(row, metric->key));
    g_string_append_printf(text, " %s\n", number);
}

static void add_total(GString *text, const struct metric *metric, const json_t *summary)
{
    g_autofree char *name = g_strconcat("yawatch_history_", metric->name, NULL);
    g_string_append_printf(text, "# HELP %s %s.\n# TYPE %s gauge\n%s", name, metric->help, name, name);
    add_value(text, metric, summary);
}

/* Each breakdown has metrics of its own, so that a sum over one counts nothing twice. */
static void add_rows(GString *text, const struct metric *metric, const char *label, const json_t *rows)
{
    g_autofree char *name = g_strdup_printf("yawatch_history_%s_%s", label, metric->name);
    g_string_append_printf(text, "# HELP %s %s, by %s.\n# TYPE %s gauge\n", name, metric->help, label, name);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_string_append_printf(text, "%s{%s=\"", name, label);
        /* A row's name is printable, so it has no newline to escape. */
        for (const char *at = json_get_text(json_array_get(rows, i), "name"); *at; at++) {
            if (*at == '"' || *at == '\\')
                g_string_append_c(text, '\\');
            g_string_append_c(text, *at);
        }
        g_string_append(text, "\"}");
        add_value(text, metric, json_array_get(rows, i));
    }
}

char *summary_metrics(const json_t *summary)
{
    GString *text = g_string_new(NULL);
    json_t *breakdowns = json_object_get(summary, "by");
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        add_total(text, &figures[i], summary);
    for (size_t i = 0; i < G_N_ELEMENTS(totals_only); i++)
        add_total(text, &totals_only[i], summary);
    for (void *item = json_object_iter(breakdowns); item; item = json_object_iter_next(breakdowns, item))
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
            add_rows(text, &figures[i], json_object_iter_key(item), json_object_iter_value(item));
    return g_string_free(text, FALSE);
}
