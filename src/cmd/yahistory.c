/* Says what past jobs teach. It changes no setting. */
#include <stdio.h>
#include <string.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/phrase.h"
#include "src/queue/protocol/wire.h"
#include "src/report/history.h"
#include "src/report/history_view.h"
#include "src/report/source.h"

static const char summary[] =
    "For each engine or label: how often jobs stalled, what that cost, on which nodes, and the\n"
    "windows that its healthy runs suggest. It reads the queue, or reports of yawatch.";

struct survey {
    struct history *history;
    char *name;
    double since;
};

static void add_if_chosen(const json_t *job, void *context)
{
    const struct survey *survey = context;
    const json_t *attempts = json_object_get(job, "attempts");
    bool named = !survey->name || g_strcmp0(json_get_text(job, "label"), survey->name) == 0 ||
                 g_strcmp0(source_name(job), survey->name) == 0;
    if (named &&
        wire_number(json_array_get(attempts, json_array_size(attempts) - 1), "ended") >= survey->since)
        history_add(survey->history, job);
}

static int add_report(struct survey *survey, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) job = source_read_report(path, &error);
    if (!job)
        return cli_fail(error, EXIT_REFUSED);
    json_object_set_new(job, "file", json_text(path));
    add_if_chosen(job, survey);
    return 0;
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* PATH itself or, of a folder, its .json files. */
static GPtrArray *reports_at(const char *path)
{
    GPtrArray *reports = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = strcmp(path, "-") == 0 ? NULL : g_dir_open(path, 0, NULL);
    if (!folder)
        g_ptr_array_add(reports, g_strdup(path));
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_suffix(name, ".json"))
            g_ptr_array_add(reports, g_build_filename(path, name, NULL));
    g_ptr_array_sort(reports, compare_paths);
    return reports;
}

/* One bad report among a thousand is named, and the rest still count. */
static int add_reports(struct survey *survey, char **paths)
{
    int status = 0;
    for (; *paths; paths++) {
        g_autoptr(GPtrArray) reports = reports_at(*paths);
        for (unsigned i = 0; i < reports->len; i++)
            if (add_report(survey, reports->pdata[i]) != 0)
                status = EXIT_REFUSED;
    }
    return status;
}

static void print_groups(json_t *groups, bool as_json, const char *if_none)
{
    if (as_json) {
        g_autoptr(json_t) whole = json_pack("{si sO}", "format", HISTORY_FORMAT, "groups", groups);
        json_dumpf(whole, stdout, JSON_INDENT(1) | JSON_NUMBERS | JSON_ENSURE_ASCII);
        putchar('\n');
        return;
    }
    g_auto(Screen) screen = {0};
    screen_open(&screen);
    for (size_t i = 0; i < json_array_size(groups); i++) {
        g_string_append(screen.text, i ? "\n" : "");
        history_view(&screen, json_array_get(groups, i));
        screen_flush(&screen);
    }
    if (json_array_size(groups) == 0)
        fputs(if_none, stdout);
}

static int run(struct survey *survey, char **paths, bool as_json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) all = json_object();
    if (!paths && !source_each_job(all, add_if_chosen, survey, &error))
        return cli_fail(error, EXIT_REFUSED);
    int status = paths ? add_reports(survey, paths) : 0;
    g_autoptr(json_t) groups = history_groups(survey->history);
    bool chosen = survey->name || survey->since > 0;
    print_groups(groups, as_json,
                 status   ? ""
                 : chosen ? "No such job has ended yet.\n"
                          : "No job has ended yet.\n");
    return cli_finish(status);
}

int main(int argc, char **argv)
{
    g_autofree char *name = NULL;
    g_autofree char *age = NULL;
    g_auto(GStrv) paths = NULL;
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {
        {"label", 'J', 0, G_OPTION_ARG_FILENAME, &name, "Only the jobs of this label or engine", "NAME"},
        {"since", 0, 0, G_OPTION_ARG_STRING, &age, "Only those that ended in the last D, as in 30d", "D"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths, NULL, NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) parser = cli_new("yahistory", "[REPORT | FOLDER]...", summary);
    g_option_context_add_main_entries(parser, entries, NULL);
    int64_t age_us = 0;
    if (!g_option_context_parse(parser, &argc, &argv, &error) ||
        (age && !duration_parse(age, &age_us, &error)))
        return cli_fail(error, EXIT_USAGE);
    g_autoptr(History) history = history_new();
    return run(&(struct survey){history, name, age ? phrase_now() - duration_seconds(age_us) : -G_MAXDOUBLE},
               paths, as_json);
}
