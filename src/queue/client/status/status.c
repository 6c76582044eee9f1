#include "src/queue/client/status/status.h"

#include <inttypes.h>
#include <stdio.h>

#include "src/base/error.h"
#include "src/base/text.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/client.h"
#include "src/queue/client/status/follow.h"
#include "src/queue/client/status/phrase.h"
#include "src/queue/client/status/totals.h"
#include "src/queue/client/status/view.h"
#include "src/queue/client/status/watch.h"
#include "src/queue/protocol/wire.h"

#define MOST_WAITING_SHOWN 5
#define JSON_OPENING "{\"format\": 1, \"jobs\": ["

struct printer {
    void (*print)(struct printer *printer, const json_t *job);
    enum wire_detail detail;
    bool with_finished; /* even when no job is named */
    bool with_convergence;
    bool after_detail;
    size_t printed;
    size_t waiting;
    json_t *first_waiting;
    struct screen screen;
    struct table *table;
    struct totals *totals;
    const json_t *selection;
};

static bool passes_filters(const json_t *selection, const json_t *job)
{
    return (!json_object_get(selection, "failed") || phrase_has_failed(job)) &&
           (!json_get_text(job, "outcome") || wire_number(job, "ended") >= wire_number(selection, "since"));
}

static void on_job(const json_t *job, void *context)
{
    struct printer *printer = context;
    if (!passes_filters(printer->selection, job))
        return;
    printer->print(printer, job);
    printer->printed++;
}

/* Takes REMARKS, which is NULL after an ERROR, and frees that. */
static int conclude(json_t *remarks, GError **error)
{
    fflush(stdout);
    int status = !remarks ? cli_fail(*error, EXIT_REFUSED) : cli_relay(remarks) ? 0 : EXIT_REFUSED;
    json_decref(remarks);
    g_clear_error(error);
    return status;
}

static json_t *list(json_t *selection, struct printer *printer, GError **error)
{
    bool unfinished = !printer->with_finished && json_object_size(selection) == 0;
    json_object_set_new(selection, "unfinished", json_boolean(unfinished));
    bool filters = json_object_get(selection, "failed") || json_object_get(selection, "since");
    json_object_set_new(selection, "detail",
                        json_integer(MAX(printer->detail, filters ? DETAIL_SUMMARY : DETAIL_BRIEF)));
    printer->selection = selection;
    return client_list_jobs(selection, on_job, printer, error);
}

static void print_line(G_GNUC_UNUSED struct printer *printer, const json_t *job)
{
    printf("%" PRId64 "   %s\n", wire_integer(job, "id"), json_get_text(job, "state"));
}

int status_lines(json_t *selection)
{
    GError *error = NULL;
    return conclude(list(selection, &(struct printer){.print = print_line}, &error), &error);
}

static void print_info(G_GNUC_UNUSED struct printer *printer, const json_t *job)
{
    const char *host = json_get_text(job, json_get_text(job, "host") ? "host" : "last_host");
    g_autofree char *label = text_printable(json_get_text(job, "label"), -1);
    g_autofree char *shown_host = text_printable(host ? host : "-", -1);
    printf("task_id=%" PRId64 "\tstatus=%s\tlabel=%s\tip=%s\n", wire_integer(job, "id"),
           json_get_text(job, "state"), label, shown_host);
}

int status_info(json_t *selection)
{
    GError *error = NULL;
    return conclude(list(selection, &(struct printer){.print = print_info}, &error), &error);
}

static void print_outcome(G_GNUC_UNUSED struct printer *printer, const json_t *job)
{
    puts(phrase_state(job));
}

int status_outcome(json_t *selection)
{
    GError *error = NULL;
    return conclude(
        list(selection, &(struct printer){print_outcome, DETAIL_SUMMARY, .with_finished = true}, &error),
        &error);
}

static void print_row(struct printer *printer, const json_t *job)
{
    view_jobs_add(printer->table, job, phrase_now());
    totals_add(printer->totals, job, phrase_now());
}

int status_table(json_t *selection)
{
    GError *error = NULL;
    g_autoptr(Table) table = view_jobs_table();
    g_autoptr(Totals) totals = totals_new();
    struct printer printer = {print_row, DETAIL_SUMMARY, .with_finished = true, .table = table,
                              .totals = totals};
    json_t *remarks = list(selection, &printer, &error);
    screen_open(&printer.screen);
    if (remarks) {
        table_render(table, &printer.screen, 0);
        totals_view(totals, &printer.screen);
    }
    screen_flush(&printer.screen);
    screen_clear(&printer.screen);
    return conclude(remarks, &error);
}

static void print_detail(struct printer *printer, const json_t *job)
{
    if (printer->after_detail)
        g_string_append_c(printer->screen.text, '\n');
    printer->after_detail = true;
    if (json_get_text(job, "engine") && phrase_is_running(job))
        view_engine_running(&printer->screen, job, printer->with_convergence);
    view_detail(&printer->screen, job, phrase_now());
    if (json_get_text(job, "last_host"))
        view_engine_ended(&printer->screen, job);
    screen_flush(&printer->screen);
}

static void print_overview(struct printer *printer, const json_t *job)
{
    if (phrase_is_running(job) && !phrase_is_pending(job))
        print_detail(printer, job);
    else if (printer->waiting++ < MOST_WAITING_SHOWN)
        json_array_append_new(printer->first_waiting, json_deep_copy(job));
}

/* Among all of the queue's jobs, those that wait get a few lines, or the running ones would scroll away. */
static void print_waiting(struct printer *printer)
{
    size_t shown = json_array_size(printer->first_waiting);
    if (shown > 0 && printer->after_detail)
        g_string_append_c(printer->screen.text, '\n');
    for (size_t i = 0; i < shown; i++)
        view_detail_heading(&printer->screen, json_array_get(printer->first_waiting, i), phrase_now());
    if (printer->waiting > shown)
        screen_paragraph(&printer->screen, "", STYLE_FAINT, "and %zu more waiting; see yastatus -l",
                         printer->waiting - shown);
    screen_flush(&printer->screen);
}

static int show_detail(json_t *selection, bool with_convergence)
{
    GError *error = NULL;
    g_autoptr(json_t) first_waiting = json_array();
    struct printer printer = {json_object_size(selection) ? print_detail : print_overview,
                              .detail = DETAIL_FULL, .with_convergence = with_convergence,
                              .first_waiting = first_waiting};
    screen_open(&printer.screen);
    json_t *remarks = list(selection, &printer, &error);
    print_waiting(&printer);
    screen_clear(&printer.screen);
    return conclude(remarks, &error);
}

int status_detail(json_t *selection)
{
    return show_detail(selection, false);
}

int status_convergence(json_t *selection)
{
    return show_detail(selection, true);
}

static void print_json(struct printer *printer, const json_t *job)
{
    fputs(printer->printed ? ",\n" : JSON_OPENING "\n", stdout);
    json_dumpf(job, stdout, JSON_NUMBERS | JSON_ENSURE_ASCII);
}

int status_json(json_t *selection)
{
    GError *error = NULL;
    struct printer printer = {print_json, DETAIL_FULL, .with_finished = true};
    json_t *remarks = list(selection, &printer, &error);
    if (remarks)
        puts(printer.printed ? "\n]}" : JSON_OPENING "]}");
    return conclude(remarks, &error);
}

int status_wait(json_t *selection)
{
    GError *error = NULL;
    return conclude(client_ask("wait", selection, &error), &error);
}

int status_watch(json_t *selection)
{
    GError *error = NULL;
    return conclude(watch_run(selection, &error), &error);
}

int status_follow(json_t *selection)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) ids = ranges_unpack(json_object_get(selection, "ids"), NULL);
    if (ids->len != 1 || ranges_at(ids, 0).first != ranges_at(ids, 0).last ||
        json_object_size(selection) > 1) {
        error_set(&error, "--follow needs one job, as in -j 7");
        return cli_fail(error, EXIT_USAGE);
    }
    return follow_run(ranges_at(ids, 0).first, &error) ? status_wait(selection)
                                                       : cli_fail(error, EXIT_REFUSED);
}
