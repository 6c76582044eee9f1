#include "src/report/page/page.h"

#include "src/queue/client/status/phrase.h"
#include "src/queue/protocol/wire.h"
#include "src/report/input/source.h"
#include "src/report/page/graph_picture.h"
#include "src/report/page/html.h"
#include "src/report/page/picture.h"
#include "src/report/page/stacktree.h"

static const char opening[] =
    "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
    "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; img-src data:; style-src "
    "'unsafe-inline'\">\n"
    "<meta name='viewport' content='width=device-width'>\n"
    "<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#1d232a;background:#fff;max-width:72em;margin:1.5em "
    "auto;padding:0 1.2em;overflow-wrap:anywhere}\n"
    "h1{font-size:1.5em;margin:0 0 .5em}h2{font-size:1.25em;margin:1.6em 0 "
    ".2em;padding-top:.6em;border-top:1px solid #ccd2d9}\n"
    "h3{font-size:1em;margin:1.3em 0 .3em}p{margin:.3em 0}a{color:#1a5aa6}\n"
    "pre,code,.stacks{font:13px/1.5 "
    "ui-monospace,monospace}pre{background:#f3f5f7;padding:.7em;white-space:pre-wrap}\n"
    "table{border-collapse:collapse}td,th{text-align:left;padding:.1em 1.6em .1em 0}\n"
    ".faint,.legend,.ranks{color:#5b6672;fill:#5b6672}.good{color:#1c7040}.bad,.suspect{color:#b3261e;fill:#"
    "b3261e;font-weight:600}\n"
    ".legend{font-size:13px}.legend span{margin-right:.7em;white-space:nowrap}\n"
    ".legend "
    "i{display:inline-block;width:.9em;height:.9em;margin-right:.3em;vertical-align:-.12em;border:1px solid "
    "#aab}\n"
    ".picture{margin:0 1.5em 0 "
    "6.5em}.picture>svg{width:100%;overflow:visible;font-size:12px}image{image-rendering:pixelated}\n"
    "rect{shape-rendering:crispEdges}.left{text-anchor:end}.tick{text-anchor:middle;fill:#5b6672}.grid{"
    "stroke:#dde2e7}\n"
    ".output{fill:#7fa3cc}.error{fill:#e0756c}.working{fill:#b5d9bf;background:#b5d9bf}.quiet{fill:#d98313;"
    "background:#d98313}\n"
    ".mark circle{fill:#b3261e;stroke:#fff}.mark text{fill:#fff;text-anchor:middle;font-weight:600}\n"
    "line.verdict{stroke:#1d232a;stroke-width:2}text.verdict{font-weight:600;font-size:13px}\n"
    ".stacks{list-style:none;margin:0;padding:0}.stacks li{margin:.7em 0;padding-left:.7em;border-left:2px "
    "solid #ccd2d9}\n"
    ".stacks .stacks,.stacks "
    "details{margin-left:.6em}.leaf{font-weight:600}.ranks{font-weight:400;margin-left:.6em}\n"
    ".graph{width:100%;overflow:visible;margin-top:.6em;font:13px ui-monospace,monospace}.graph "
    ".rank{text-anchor:middle;font-weight:600}\n"
    ".graph "
    "rect{shape-rendering:auto}.waiter{fill:#e6edf6;stroke:#7fa3cc}.root{fill:#fbe4e1;stroke:#b3261e}\n"
    ".edge{fill:none;stroke:#1d232a;stroke-width:1.5}.gap{stroke-dasharray:3}.tip{fill:#1d232a}\n";

static const char *tone_of(const json_t *attempt)
{
    return g_str_equal(html_text(attempt, "verdict"), "completed") ? "good" : "bad";
}

static void add_overview(GString *page, const json_t *attempts)
{
    html_add(page, "<table><tr><th>Attempt<th>Verdict<th>Cause<th>Host<th>Started<th>Ran for</tr>\n");
    for (size_t i = 0; i < json_array_size(attempts); i++) {
        const json_t *attempt = json_array_get(attempts, i);
        g_autofree char *started = phrase_time(json_object_get(attempt, "started"));
        g_autofree char *elapsed = phrase_elapsed(attempt, 0);
        html_add(page,
                 "<tr><td><a href='#attempt-%zu'>%" G_GINT64_FORMAT
                 "</a><td class='%s'>%s<td>%s<td>%s<td>%s<td>%s</tr>\n",
                 i + 1, wire_integer(attempt, "attempt"), tone_of(attempt), html_text(attempt, "verdict"),
                 html_text(attempt, "cause"), html_text(attempt, "host"), started ? started : "",
                 elapsed ? elapsed : "");
    }
    html_add(page, "</table>\n");
}

static void add_diagnosis(GString *page, const json_t *lines)
{
    if (json_array_size(lines) == 0)
        return;
    html_add(page, "<pre>");
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (json_is_string(json_array_get(lines, i)))
            html_add(page, "%s\n", json_string_value(json_array_get(lines, i)));
    html_add(page, "</pre>\n");
}

static void add_spared(GString *page, const json_t *attempt)
{
    const json_t *spared = json_object_get(attempt, "spared");
    for (size_t i = 0; i < json_array_size(spared); i++) {
        const json_t *verdict = json_array_get(spared, i);
        g_autofree char *time =
            phrase_seconds(wire_number(verdict, "time") - wire_number(attempt, "started"));
        html_add(page, "<p>At %s, a dry run spared it the verdict <b>%s</b>%s.</p>\n", time,
                 html_text(verdict, "verdict"),
                 wire_number(verdict, "recovered") > 0 ? ", and it recovered" : "");
    }
}

static void add_timeline(GString *page, const json_t *attempt)
{
    const json_t *strips = json_object_get(attempt, "timeline");
    if (json_array_size(strips) == 0)
        html_add(page,
                 "<p class='faint'>No timeline was kept: the attempt was too short, its supervisor was lost, "
                 "or the report is of another kind.</p>\n");
    for (size_t i = 0; i < MIN(json_array_size(strips), 2); i++) {
        html_add(page, "<h3>%s</h3>\n", i == 0 ? "The whole run" : "Its last minutes");
        picture_add(page, attempt, json_array_get(strips, i));
    }
}

static void add_errors(GString *page, const json_t *signatures)
{
    if (json_array_size(signatures) == 0)
        return;
    html_add(page, "<h3>Errors, the root cause first</h3>\n<ol>");
    for (size_t i = 0; i < json_array_size(signatures); i++) {
        const json_t *signature = json_array_get(signatures, i);
        int64_t count = wire_integer(signature, "count");
        html_add(page,
                 "<li><code>%s %s</code><p class='faint'>%s:%" G_GINT64_FORMAT ", %" G_GINT64_FORMAT
                 " time%s; %s, cause: %s%s. %s</p></li>\n",
                 html_text(signature, "text"), html_text(signature, "reason"), html_text(signature, "source"),
                 wire_integer(signature, "line"), count, count == 1 ? "" : "s", html_text(signature, "name"),
                 html_text(signature, "cause"),
                 json_is_true(json_object_get(signature, "standing")) ? "" : "; the job worked on after it",
                 html_text(signature, "advice"));
    }
    html_add(page, "</ol>\n");
}

static void add_stacks(GString *page, const json_t *attempt)
{
    const json_t *ranks = json_object_get(attempt, "ranks");
    /* Without a verdict of ours, no stack was taken. */
    if (json_array_size(ranks) == 0 || json_array_size(json_object_get(attempt, "diagnosis")) == 0)
        return;
    html_add(page, "<h3>Where the ranks were</h3>\n");
    stacktree_add(page, ranks);
    if (wire_integer(attempt, "ranks_left_out") > 0)
        html_add(page, "<p class='faint'>The report leaves out %" G_GINT64_FORMAT " more ranks.</p>\n",
                 wire_integer(attempt, "ranks_left_out"));
}

void page_add_evidence(GString *page, const json_t *attempt)
{
    if (json_is_integer(json_object_get(attempt, "exit_status")))
        html_add(page, "<p class='faint'>Exit status %" G_GINT64_FORMAT ".</p>\n",
                 wire_integer(attempt, "exit_status"));
    add_diagnosis(page, json_object_get(attempt, "diagnosis"));
    graph_picture_add(page, json_object_get(attempt, "finding"));
    add_spared(page, attempt);
    if (json_get_text(attempt, "slow_ranks_text"))
        html_add(page, "<h3>Slow ranks</h3>\n<p>%s.</p>\n", html_text(attempt, "slow_ranks_text"));
    add_timeline(page, attempt);
    add_errors(page, json_object_get(attempt, "signatures"));
    add_stacks(page, attempt);
}

static void add_attempt(GString *page, const json_t *attempt, size_t position)
{
    g_autofree char *command = phrase_command(attempt);
    int64_t number = wire_integer(attempt, "attempt");
    html_add(page,
             "<h2 id='attempt-%zu'>Attempt %" G_GINT64_FORMAT
             ": <span class='%s'>%s</span></h2>\n<p><code>%s</code></p>\n",
             position, number ? number : (int64_t)position, tone_of(attempt), html_text(attempt, "verdict"),
             command);
    page_add_evidence(page, attempt);
}

static char *title_of(const json_t *job)
{
    const json_t *facts = json_object_get(job, "job");
    const char *name = json_get_text(facts, "name")   ? json_get_text(facts, "name")
                       : json_get_text(job, "engine") ? json_get_text(job, "label")
                                                      : source_name(job);
    if (json_is_integer(json_object_get(job, "id")))
        return g_strdup_printf("Job %" G_GINT64_FORMAT ": %s", wire_integer(job, "id"), name);
    return json_get_text(facts, "id") ? g_strdup_printf("Job %s: %s", json_get_text(facts, "id"), name)
                                      : g_strdup(name);
}

static void add_facts(GString *page, const json_t *facts, const char *owner)
{
    static const char *const keys[] = {"user",    "account", "partition", "qos",
                                       "cluster", "cores",   "nodes",     "restarts"};
    html_add(page, "<p>");
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (json_get_text(facts, keys[i]))
            html_add(page, "<span class='faint'>%s</span> %s &emsp;", keys[i], html_text(facts, keys[i]));
        else if (wire_integer(facts, keys[i]) > 0)
            html_add(page, "<span class='faint'>%s</span> %" G_GINT64_FORMAT " &emsp;", keys[i],
                     wire_integer(facts, keys[i]));
    }
    /* A report can name any user. */
    if (owner && g_strcmp0(owner, json_get_text(facts, "user")) != 0)
        html_add(page, "<span class='faint'>the report's file belongs to</span> %s", owner);
    html_add(page, "</p>\n");
}

GString *page_open(const char *title, const char *more_style)
{
    GString *page = g_string_append(g_string_new(opening), more_style);
    html_add(page, "</style>\n<title>%s</title></head><body>\n<h1>%s</h1>\n", title, title);
    return page;
}

char *page_render(const json_t *job, size_t most_bytes)
{
    const json_t *attempts = json_object_get(job, "attempts");
    g_autofree char *title = title_of(job);
    GString *page = page_open(title, "");
    if (json_object_get(job, "job"))
        add_facts(page, json_object_get(job, "job"), json_get_text(job, "owner"));
    add_overview(page, attempts);
    size_t drawn = 0;
    for (; drawn < json_array_size(attempts) && page->len < most_bytes; drawn++)
        add_attempt(page, json_array_get(attempts, drawn), drawn + 1);
    if (drawn < json_array_size(attempts))
        html_add(
            page,
            "<p class='faint'>This page is too long for the other attempts; yareport draws them all.</p>\n");
    html_add(page, "</body></html>\n");
    return g_string_free(page, FALSE);
}
