#include "src/report/page/array_page.h"

#include "src/base/error.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/status/phrase.h"
#include "src/queue/client/status/totals.h"
#include "src/queue/protocol/wire.h"
#include "src/report/input/source.h"
#include "src/report/page/html.h"
#include "src/report/page/page.h"

#define MOST_JOBS 10000
#define MOST_POST_MORTEM_BYTES ((size_t)20 * 1024 * 1024)

static const char style[] =
    "table.jobs{width:100%}.jobs td,.jobs "
    "th{vertical-align:top;padding-right:1em;white-space:nowrap;border-top:1px solid #e6eaee}\n"
    ".jobs td.why{white-space:normal;width:45%}.jobs td.when{width:25%}\n"
    ".when div{position:relative;height:1.3em}.when i{position:absolute;top:.25em;bottom:.1em;min-width:2px;"
    "box-shadow:1px 0 #fff inset}\n"
    "i.good{background:#7dbb8e}i.bad{background:#d9655b}i.faint{background:#b4bcc5}\n";

struct array {
    json_t *rows;
    struct totals *totals;
    GString *post_mortems;
    double from;
    double until;
    int64_t left_out;
};

static const char *tone_of(const char *verdict)
{
    enum style tone = verdict ? phrase_verdict_style(verdict) : STYLE_FAINT;
    return tone == STYLE_GOOD ? "good" : tone == STYLE_BAD ? "bad" : "faint";
}

static json_t *spans_of(struct array *array, const json_t *attempts)
{
    json_t *spans = json_array();
    for (size_t i = 0; i < json_array_size(attempts); i++) {
        const json_t *attempt = json_array_get(attempts, i);
        double started = wire_number(attempt, "started");
        double ended = wire_number(attempt, "ended");
        if (started <= 0 || ended < started)
            continue;
        array->from = MIN(array->from, started);
        array->until = MAX(array->until, ended);
        json_array_append_new(spans, json_pack("{sf sf ss}", "started", started, "ended", ended, "verdict",
                                               html_text(attempt, "verdict")));
    }
    return spans;
}

/* The attempts themselves are large, so each job is drawn as it comes. */
static void add_job(const json_t *job, void *context)
{
    struct array *array = context;
    totals_add(array->totals, job, phrase_now());
    if (json_array_size(array->rows) == MOST_JOBS) {
        array->left_out++;
        return;
    }
    const json_t *attempts = json_object_get(job, "attempts");
    size_t count = json_array_size(attempts);
    bool went_wrong = count > 1 || (count == 1 && (phrase_has_failed(job) || json_get_text(job, "reason")));
    bool is_drawn = went_wrong && array->post_mortems->len < MOST_POST_MORTEM_BYTES;
    g_autofree char *label = phrase_label(job);
    g_autofree char *time = phrase_total_time(job, phrase_now());
    if (is_drawn) {
        html_add(array->post_mortems, "<h2 id='job-%" G_GINT64_FORMAT "'>Job %" G_GINT64_FORMAT ": %s</h2>\n",
                 wire_integer(job, "id"), wire_integer(job, "id"), label);
        /* The last that did not complete tells most. */
        size_t chosen =
            count > 1 && !json_get_text(job, "reason") && !phrase_has_failed(job) ? count - 1 : count;
        page_add_evidence(array->post_mortems, json_array_get(attempts, chosen - 1));
    }
    json_array_append_new(array->rows,
                          json_pack("{sO ss so so so so sb so}", "id", json_object_get(job, "id"), "state",
                                    phrase_state(job), "outcome", json_text(json_get_text(job, "outcome")),
                                    "label", json_text(label), "time", json_text(time), "why",
                                    json_text(phrase_reason(job)), "is_drawn", is_drawn, "spans",
                                    spans_of(array, attempts)));
}

static void add_row(GString *page, const struct array *array, const json_t *row)
{
    int64_t id = wire_integer(row, "id");
    if (json_is_true(json_object_get(row, "is_drawn")))
        html_add(page, "<tr><td><a href='#job-%" G_GINT64_FORMAT "'>%" G_GINT64_FORMAT "</a>", id, id);
    else
        html_add(page, "<tr><td>%" G_GINT64_FORMAT, id);
    html_add(page, "<td>%s<td class='%s'>%s<td>%s<td class='when'><div>", html_text(row, "label"),
             tone_of(json_get_text(row, "outcome")), html_text(row, "state"), html_text(row, "time"));
    const json_t *spans = json_object_get(row, "spans");
    double percent = 100 / MAX(array->until - array->from, 1e-3);
    for (size_t i = 0; i < json_array_size(spans); i++) {
        const json_t *span = json_array_get(spans, i);
        html_add(page, "<i class='%s' title='%s' style='left:%.2f%%;width:%.2f%%'></i>",
                 tone_of(html_text(span, "verdict")), html_text(span, "verdict"),
                 (wire_number(span, "started") - array->from) * percent,
                 (wire_number(span, "ended") - wire_number(span, "started")) * percent);
    }
    html_add(page, "</div><td class='why'>%s</tr>\n", html_text(row, "why"));
}

static char *render(const struct array *array, const char *ids)
{
    g_autofree char *title = g_strconcat("Jobs ", ids, NULL);
    g_autofree char *totals = totals_text(array->totals);
    g_autofree char *command = totals_rerun_command(array->totals);
    g_autofree char *span = phrase_seconds(array->until - array->from);
    GString *page = page_open(title, style);
    html_add(page, "<p>%s.</p>\n", totals);
    if (command)
        html_add(page, "<p>To run the failures again: <code>%s</code></p>\n", command);
    html_add(page,
             "<table class='jobs'><tr><th>Job<th>Label<th>State<th>Time<th>Attempts, over %s<th>Why</tr>\n",
             span);
    for (size_t i = 0; i < json_array_size(array->rows); i++)
        add_row(page, array, json_array_get(array->rows, i));
    html_add(page, "</table>\n");
    if (array->left_out)
        html_add(page, "<p class='faint'>The table leaves out %" G_GINT64_FORMAT " more jobs.</p>\n",
                 array->left_out);
    g_string_append(page, array->post_mortems->str);
    html_add(page, "</body></html>\n");
    return g_string_free(page, FALSE);
}

char *array_page_render(const char *ids, GError **error)
{
    g_autoptr(json_t) selection = json_object();
    g_autoptr(json_t) rows = json_array();
    g_autoptr(Totals) totals = totals_new();
    g_autoptr(GString) post_mortems = g_string_new(NULL);
    struct array array = {rows, totals, post_mortems, .from = G_MAXDOUBLE};
    return cli_select(selection, (char *[]){(char *)ids, NULL}, NULL, error) &&
                   source_each_job(selection, add_job, &array, error)
               ? render(&array, ids)
               : NULL;
}
