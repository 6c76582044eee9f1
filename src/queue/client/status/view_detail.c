/* All about one job. */
#include <inttypes.h>

#include "src/base/excerpt.h"
#include "src/queue/client/status/phrase.h"
#include "src/queue/client/status/view.h"
#include "src/queue/protocol/wire.h"

#define TAIL_LINES 15

static void add_fact(struct screen *screen, int indent, const char *name, enum style style, const char *text)
{
    g_autofree char *lead = g_strdup_printf("%*s%-10s", indent, "", name);
    if (text && *text)
        screen_paragraph(screen, lead, style, "%s", text);
}

static void take_fact(struct screen *screen, int indent, const char *name, enum style style, char *text)
{
    add_fact(screen, indent, name, style, text);
    g_free(text);
}

void view_detail_heading(struct screen *screen, const json_t *job, double now)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *elapsed = phrase_elapsed(job, now);
    g_autofree char *label = phrase_label(job);
    g_string_printf(text, "Job %" PRId64 " (%s): %s", wire_integer(job, "id"), label, phrase_state(job));
    if (phrase_is_running(job) && elapsed)
        g_string_append_printf(text, " for %s, attempt %" PRId64 " of %" PRId64, elapsed,
                               wire_integer(job, "attempt"), wire_integer(job, "last_attempt"));
    if (phrase_reason(job))
        g_string_append_printf(text, "; %s", phrase_reason(job));
    enum style style = phrase_state_style(job);
    screen_paragraph(screen, "", style == STYLE_PLAIN || style == STYLE_FAINT ? STYLE_TITLE : style, "%s",
                     text->str);
}

static char *describe_place(const json_t *job)
{
    if (!json_get_text(job, "cpus"))
        return wire_integer(job, "cores") ? g_strdup_printf("%" PRId64, wire_integer(job, "cores")) : NULL;
    return g_strdup_printf("%" PRId64 ", CPUs %s of %s", wire_integer(job, "cores"),
                           json_get_text(job, "cpus"), json_get_text(job, "host"));
}

/* HOLDER is a job or an attempt. */
static void add_slurm_job(struct screen *screen, int indent, const json_t *holder)
{
    const char *host = json_get_text(holder, "host");
    int64_t id = wire_integer(holder, "slurm_job");
    if (id)
        take_fact(
            screen, indent, "slurm", STYLE_PLAIN,
            g_strdup_printf("job %" PRId64 "%s%s", id, host ? ", supervised on " : "", host ? host : ""));
}

static void add_signatures(struct screen *screen, int indent, const json_t *holder)
{
    const json_t *signatures = json_object_get(holder, "signatures");
    for (size_t i = 0; i < json_array_size(signatures); i++) {
        const json_t *signature = json_array_get(signatures, i);
        bool standing = !json_is_false(json_object_get(signature, "standing"));
        int64_t count = wire_integer(signature, "count");
        take_fact(screen, indent, "signature", standing ? STYLE_BAD : STYLE_PLAIN,
                  g_strdup_printf("%s (%s), %" PRId64 " time%s%s", json_get_text(signature, "name"),
                                  json_get_text(signature, "cause"), count, count == 1 ? "" : "s",
                                  standing ? "" : "; progress came after it"));
        take_fact(screen, indent, "", STYLE_PLAIN,
                  g_strdup_printf("%s:%" PRId64 ": %s", json_get_text(signature, "source"),
                                  wire_integer(signature, "line"), json_get_text(signature, "text")));
        if (i == 0 && standing)
            add_fact(screen, indent, "advice", STYLE_PLAIN, json_get_text(signature, "advice"));
    }
}

static void add_attempt(struct screen *screen, const json_t *attempt)
{
    const char *verdict = json_get_text(attempt, "verdict");
    const char *cause = json_get_text(attempt, "cause");
    const json_t *diagnosis = json_object_get(attempt, "diagnosis");
    g_autofree char *elapsed = phrase_elapsed(attempt, 0);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Attempt %" PRId64 ": %s", wire_integer(attempt, "attempt"), verdict);
    if (json_object_get(attempt, "missing"))
        g_string_append_printf(text, " on %s", json_get_text(attempt, "host"));
    if (elapsed)
        g_string_append_printf(text, " after %s", elapsed);
    if (wire_integer(attempt, "exit_status"))
        g_string_append_printf(text, ", exit status %" PRId64, wire_integer(attempt, "exit_status"));
    if (cause && !g_str_equal(cause, "none"))
        g_string_append_printf(text, ", cause: %s", cause);
    screen_paragraph(screen, "  ", phrase_verdict_style(verdict), "%s", text->str);
    for (size_t i = 0; i < json_array_size(diagnosis); i++)
        screen_paragraph(screen, "    ", STYLE_PLAIN, "%s", json_string_value(json_array_get(diagnosis, i)));
    if (json_array_size(diagnosis) == 0) {
        add_signatures(screen, 4, attempt);
        add_fact(screen, 4, "slow", STYLE_PLAIN, json_get_text(attempt, "slow_ranks_text"));
    }
    add_slurm_job(screen, 4, attempt);
    add_fact(screen, 4, "output", STYLE_PLAIN, json_get_text(attempt, "output"));
    add_fact(screen, 4, "errors", STYLE_PLAIN, json_get_text(attempt, "error"));
}

static void add_output_line(struct screen *screen, const char *title, size_t index, const char *line)
{
    if (index == 0)
        screen_paragraph(screen, "  ", STYLE_TITLE, "%s", title);
    screen_paragraph(screen, line && *line ? "  | " : "  |", STYLE_PLAIN, "%s", line ? line : "");
}

static void add_live_status(struct screen *screen, const json_t *job, double now)
{
    const json_t *status = json_object_get(job, "status");
    const json_t *tail = json_object_get(status, "tail");
    enum style style = phrase_state_style(job) == STYLE_WARNING ? STYLE_WARNING : STYLE_PLAIN;
    take_fact(screen, 2, "watch", style, phrase_progress(job, now, false));
    if (style == STYLE_WARNING)
        take_fact(
            screen, 2, "", STYLE_PLAIN,
            g_strdup_printf("for more time%s: yawatch --snooze %" PRId64,
                            g_strcmp0(json_get_text(job, "backend"), "local") == 0 ? "" : ", on its host",
                            wire_integer(status, "pid")));
    add_fact(screen, 2, "sign", style, json_get_text(json_object_get(status, "last_progress"), "text"));
    add_fact(screen, 2, "unseen", STYLE_WARNING, json_get_text(status, "unseen"));
    take_fact(screen, 2, "suspects", STYLE_WARNING, phrase_ranks(json_object_get(status, "suspects")));
    add_fact(screen, 2, "slow", STYLE_WARNING, json_get_text(status, "slow_ranks_text"));
    add_signatures(screen, 2, status);
    view_ranks(screen, status, SIZE_MAX, NULL, NULL);
    /* An engine's files have been shown already. */
    for (size_t i = 0; json_array_size(json_object_get(status, "files")) == 0 && i < json_array_size(tail);
         i++)
        add_output_line(screen, "Last output", i, json_string_value(json_array_get(tail, i)));
}

/* HOLDER is a job or an attempt. */
static void add_ends_of_files(struct screen *screen, const json_t *holder)
{
    static const char *const files[][2] = {{"output", "Last output"}, {"error", "Last errors"}};
    for (size_t file = 0; file < G_N_ELEMENTS(files); file++) {
        const char *path = json_get_text(holder, files[file][0]);
        g_auto(GStrv) lines = path ? excerpt_last_lines(path, TAIL_LINES) : NULL;
        for (size_t i = 0; lines && lines[i]; i++)
            add_output_line(screen, files[file][1], i, lines[i]);
    }
}

void view_detail(struct screen *screen, const json_t *job, double now)
{
    const json_t *attempts = json_object_get(job, "attempts");
    size_t count = json_array_size(attempts);
    bool done = json_get_text(job, "outcome") != NULL;
    view_detail_heading(screen, job, now);
    take_fact(screen, 2, "command", STYLE_PLAIN, phrase_command(job));
    add_fact(screen, 2, "folder", STYLE_PLAIN, json_get_text(job, "folder"));
    take_fact(screen, 2, "cores", STYLE_PLAIN, describe_place(job));
    add_slurm_job(screen, 2, job);
    if (json_get_text(job, "node_folder"))
        take_fact(screen, 2, "runs in", STYLE_PLAIN,
                  g_strconcat(json_get_text(job, "host"), ":", json_get_text(job, "node_folder"), NULL));
    take_fact(screen, 2, "submitted", STYLE_PLAIN, phrase_time(json_object_get(job, "submitted")));
    if (!done) {
        add_fact(screen, 2, "output", STYLE_PLAIN, json_get_text(job, "output"));
        add_fact(screen, 2, "errors", STYLE_PLAIN, json_get_text(job, "error"));
    }
    for (size_t i = 0; i < count; i++)
        add_attempt(screen, json_array_get(attempts, i));
    if (phrase_is_running(job) && count > 0)
        screen_paragraph(screen, "  ", STYLE_BUSY, "Attempt %" PRId64 ": %s", wire_integer(job, "attempt"),
                         phrase_state(job));
    if (phrase_is_running(job))
        add_live_status(screen, job, now);
    const json_t *last = json_array_get(attempts, count - 1);
    if (done && json_array_size(json_object_get(last, "diagnosis")) == 0)
        add_ends_of_files(screen, last);
    else if (phrase_is_running(job) && !json_object_get(json_object_get(job, "status"), "tail"))
        add_ends_of_files(screen, job);
}
