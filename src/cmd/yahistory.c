/* Says what past jobs teach. It changes no setting. */
#include <stdio.h>
#include <string.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/text.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/status/phrase.h"
#include "src/report/history/history_view.h"
#include "src/report/history/summary_files.h"
#include "src/report/history/summary_metrics.h"
#include "src/report/history/summary_text.h"
#include "src/report/history/survey.h"

#define SHORT_LIST 10
#define LONG_LIST 1000
#define LONGEST_LIST 10000
#define EVERY_BREAKDOWN ((1U << BY_COUNT) - 1)

static const char about[] =
    "Says how often jobs have hung, what that cost, and how long yawatch should wait for them.\n"
    "\n"
    "Examples:\n"
    "  yahistory --since 30d                The queue's jobs\n"
    "  yahistory runs/*.json                Jobs that ran under yawatch --report\n"
    "  yahistory --by user /shared/yawatch  A whole cluster's folder of reports";

struct request {
    unsigned by; /* a bit for each breakdown */
    size_t top;  /* or 0 */
    gboolean json;
    gboolean prometheus;
    gboolean windows;
    char *html;
};

static void warn(const char *message)
{
    text_complain(g_get_prgname(), "%s", message);
}

static bool asks_for_summary(const struct request *request)
{
    return request->by || request->top || request->prometheus || request->html;
}

/* The breakdowns are those of --by, or else BY_DEFAULT. */
static json_t *summarise(const struct survey *survey, const struct request *request, unsigned by_default,
                         size_t rows_by_default)
{
    json_t *summary = summary_to_json(survey->summary, request->by ? request->by : by_default,
                                      request->top ? request->top : rows_by_default);
    json_object_set_new(summary, "passed_over", json_integer(survey->passed_over));
    return summary;
}

static void print_json(const struct survey *survey, const struct request *request)
{
    g_autoptr(json_t) whole =
        json_pack("{si so so}", "format", HISTORY_FORMAT, "groups", history_groups(survey->history),
                  "summary", summarise(survey, request, EVERY_BREAKDOWN, LONG_LIST));
    json_dumpf(whole, stdout, JSON_INDENT(1) | JSON_NUMBERS | JSON_ENSURE_ASCII);
    putchar('\n');
}

static void print_metrics(const struct survey *survey, const struct request *request)
{
    g_autoptr(json_t) summary =
        summarise(survey, request, 1U << BY_USER | 1U << BY_ACCOUNT | 1U << BY_PARTITION, LONG_LIST);
    g_autofree char *metrics = summary_metrics(summary);
    fputs(metrics, stdout);
}

static void print_text(const struct survey *survey, const struct request *request, bool as_summary)
{
    g_autoptr(json_t) groups = history_groups(survey->history);
    g_auto(Screen) screen = {0};
    screen_open(&screen);
    if (json_array_size(groups) == 0) {
        bool chosen = survey->name || survey->since > 0;
        if (!survey->failed && survey->passed_over == 0)
            puts(chosen ? "No such job has ended yet." : "No job has ended yet.");
    } else if (as_summary) {
        g_autoptr(json_t) summary = summarise(survey, request, 0, LONG_LIST);
        summary_text(&screen, summary);
        screen_flush(&screen);
    }
    for (size_t i = 0; !as_summary && i < json_array_size(groups); i++) {
        g_string_append(screen.text, i ? "\n" : "");
        history_view(&screen, json_array_get(groups, i));
        screen_flush(&screen);
    }
}

static bool write_pages(const struct survey *survey, const struct request *request, GError **error)
{
    g_autoptr(json_t) summary = summarise(survey, request, EVERY_BREAKDOWN, SHORT_LIST);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    bool written = summary_files_write(request->html, summary, warnings, error);
    for (unsigned i = 0; i < warnings->len; i++)
        warn(warnings->pdata[i]);
    return written;
}

static int run(struct survey *survey, const struct request *request, char **paths)
{
    g_autoptr(GError) error = NULL;
    if (paths)
        survey_paths(survey, paths);
    if ((!paths && !survey_queue(survey, &error)) || (request->html && !write_pages(survey, request, &error)))
        return cli_fail(error, EXIT_REFUSED);
    bool for_a_site = asks_for_summary(request) || survey->saw_scheduled_job;
    if (request->json) {
        print_json(survey, request);
    } else if (request->prometheus) {
        print_metrics(survey, request);
    } else if (request->html) {
        g_autofree char *shown = text_printable(request->html, -1);
        puts(shown);
    } else {
        print_text(survey, request, for_a_site && !request->windows);
    }
    /* One user's bad file must not fail the administrator's cron job. */
    return cli_finish(survey->failed || (survey->passed_over > 0 && !for_a_site) ? EXIT_REFUSED : 0);
}

static bool complete_request(struct request *request, char **by_names, const char *top, GError **error)
{
    for (; by_names && *by_names; by_names++) {
        enum summary_by by = 0;
        while (by < BY_COUNT && strcmp(*by_names, summary_by_name(by)) != 0)
            by++;
        if (by == BY_COUNT)
            return error_set(error, "--by takes user, account, partition, program or node, not %s",
                             *by_names);
        request->by |= 1U << by;
    }
    guint64 count = 0;
    if (top && !g_ascii_string_to_unsigned(top, 10, 1, LONGEST_LIST, &count, NULL))
        return error_set(error, "--top takes a number from 1 to %d, not %s", LONGEST_LIST, top);
    request->top = (size_t)count;
    if (request->html && (!*request->html || strcmp(request->html, "-") == 0))
        return error_set(error, "--html needs the name of a file, since the post-mortems go beside it");
    if (request->json && request->prometheus)
        return error_set(error, "choose one of --json and --prometheus");
    return !(request->windows && asks_for_summary(request)) ||
           error_set(error, "--windows does not go with --by, --top, --prometheus or --html");
}

int main(int argc, char **argv)
{
    g_autofree char *name = NULL;
    g_autofree char *age = NULL;
    g_autofree char *top = NULL;
    g_autofree char *html = NULL;
    g_auto(GStrv) by_names = NULL;
    g_auto(GStrv) paths = NULL;
    struct request request = {0};
    const GOptionEntry entries[] = {
        {"label", 'J', 0, G_OPTION_ARG_FILENAME, &name, "Count only the jobs with this label, engine or name",
         "NAME"},
        {"since", 0, 0, G_OPTION_ARG_STRING, &age, "Count only the jobs that ended in the last D, as in 30d",
         "D"},
        {"by", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &by_names,
         "Sum by user, account, partition, program or node", "WHAT"},
        {"top", 0, 0, G_OPTION_ARG_FILENAME, &top, "List the N worst jobs, users and so on", "N"},
        {"windows", 0, 0, G_OPTION_ARG_NONE, &request.windows,
         "Suggest --stall and the like for each program of a cluster", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Print JSON", NULL},
        {"prometheus", 0, 0, G_OPTION_ARG_NONE, &request.prometheus, "Print metrics for Prometheus", NULL},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &html, "Write a page, and its jobs' post-mortems beside it",
         "FILE"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths, NULL, NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) parser = cli_new("yahistory", "[REPORT | FOLDER]...", about);
    g_option_context_add_main_entries(parser, entries, NULL);
    int64_t age_us = 0;
    if (!g_option_context_parse(parser, &argc, &argv, &error) ||
        (age && !duration_parse(age, &age_us, &error)))
        return cli_fail(error, EXIT_USAGE);
    request.html = html;
    if (!complete_request(&request, by_names, top, &error))
        return cli_fail(error, EXIT_USAGE);
    g_autoptr(History) history = history_new();
    g_autoptr(Summary) summary = summary_new(phrase_now(), request.top ? request.top : SHORT_LIST);
    double since = age ? phrase_now() - duration_seconds(age_us) : -G_MAXDOUBLE;
    return run(&(struct survey){history, summary, name, since, .warn = warn}, &request, paths);
}
