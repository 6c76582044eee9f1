#include "src/queue/client/status/phrase.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "src/base/duration.h"
#include "src/base/text.h"
#include "src/queue/protocol/wire.h"
#include "src/record/verdict.h"

#define MOST_RANK_RANGES 8
#define PLAIN_IN_SHELL "%+,-./:=@_"

bool phrase_is_running(const json_t *job)
{
    return g_strcmp0(json_get_text(job, "state"), "RUNNING") == 0;
}

bool phrase_is_pending(const json_t *job)
{
    return phrase_is_running(job) && json_is_null(json_object_get(job, "started"));
}

const char *phrase_state(const json_t *job)
{
    const char *outcome = json_get_text(job, "outcome");
    if (outcome)
        return outcome;
    if (phrase_is_pending(job))
        return "pending";
    return phrase_is_running(job)                       ? "running"
           : json_is_true(json_object_get(job, "held")) ? "held"
                                                        : "waiting";
}

enum style phrase_verdict_style(const char *verdict)
{
    enum verdict known = verdict_from_name(verdict);
    return known == VERDICT_COMPLETED ? STYLE_GOOD : known == VERDICT_CANCELLED ? STYLE_FAINT : STYLE_BAD;
}

static bool needs_attention(const json_t *job)
{
    const char *phase = json_get_text(json_object_get(job, "status"), "phase");
    return phase && strcmp(phase, "running") != 0;
}

const char *phrase_reason(const json_t *job)
{
    const char *reason = json_get_text(job, "reason");
    if (!reason || !json_is_true(json_object_get(job, "held")))
        return reason;
    return strstr(reason, "; ") ? strstr(reason, "; ") + 2 : NULL;
}

enum style phrase_state_style(const json_t *job)
{
    if (json_get_text(job, "outcome"))
        return phrase_verdict_style(json_get_text(job, "outcome"));
    return !phrase_is_running(job) ? STYLE_PLAIN : needs_attention(job) ? STYLE_WARNING : STYLE_BUSY;
}

char *phrase_seconds(double seconds)
{
    return duration_format((int64_t)(CLAMP(seconds, 0, 1e9) * (double)SECOND_US));
}

/* Tenths of a second would only flicker in a figure that is still changing. */
static char *whole_seconds(double seconds)
{
    return phrase_seconds((double)(int64_t)CLAMP(seconds, 0, 1e9));
}

char *phrase_elapsed(const json_t *timed, double now)
{
    double started = wire_number(timed, "started");
    double ended = wire_number(timed, "ended");
    if (phrase_is_running(timed))
        return started > 0 ? whole_seconds(now - started) : NULL;
    return started > 0 && ended > 0 ? phrase_seconds(ended - started) : NULL;
}

bool phrase_has_failed(const json_t *job)
{
    enum verdict outcome = verdict_from_name(json_get_text(job, "outcome"));
    const char *reason = json_get_text(job, "reason");
    bool was_abandoned = reason && g_str_has_suffix(reason, " did not complete");
    return json_get_text(job, "outcome") && outcome != VERDICT_COMPLETED &&
           (outcome != VERDICT_CANCELLED || was_abandoned);
}

double phrase_running_seconds(const json_t *job, double now)
{
    double started = wire_number(job, "started");
    return phrase_is_running(job) && started > 0 ? MAX(now - started, 0) : 0;
}

char *phrase_total_time(const json_t *job, double now)
{
    double earlier = wire_number(job, "run_seconds");
    if (earlier <= 0)
        return phrase_elapsed(job, now);
    return phrase_is_running(job) ? whole_seconds(earlier + phrase_running_seconds(job, now))
                                  : phrase_seconds(earlier);
}

char *phrase_progress(const json_t *job, double now, bool brief)
{
    const json_t *status = json_object_get(job, "status");
    const char *phase = json_get_text(status, "phase");
    if (!phase || (brief && !needs_attention(job)))
        return NULL;
    if (strcmp(phase, "ending") == 0)
        return g_strdup("being reaped");
    double age = MAX(now - wire_number(status, "updated"), 0);
    g_autofree char *quiet = whole_seconds(wire_number(status, "quiet") + age);
    g_autofree char *left = whole_seconds(wire_number(status, "reap_in") - age);
    const char *pending = json_get_text(status, "pending");
    const char *excuse = json_get_text(status, "excuse");
    GString *text = g_string_new(NULL);
    g_string_printf(text, brief ? "quiet for %s" : "last progress %s ago", quiet);
    if (excuse)
        g_string_append_printf(text, " (excuse: %s)", excuse);
    if (pending && brief)
        g_string_append_printf(text, "; reaped in %s", left);
    else if (pending)
        g_string_append_printf(text, "; without more, reaped in %s (%s)", left, pending);
    else if (!brief)
        g_string_append(text, "; not due to be reaped");
    return g_string_free(text, FALSE);
}

char *phrase_label(const json_t *job)
{
    const char *label = json_get_text(job, "label");
    return json_is_integer(json_object_get(job, "array_index"))
               ? g_strdup_printf("%s[%" PRId64 "]", label, wire_integer(job, "array_index"))
               : g_strdup(label);
}

char *phrase_command(const json_t *job)
{
    const json_t *words = json_object_get(job, "command");
    GString *line = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word =
            json_is_string(json_array_get(words, i)) ? json_string_value(json_array_get(words, i)) : "";
        bool plain = *word;
        for (const char *at = word; plain && *at; at++)
            plain = g_ascii_isalnum(*at) || strchr(PLAIN_IN_SHELL, *at);
        g_autofree char *quoted = plain ? NULL : g_shell_quote(word);
        g_string_append_printf(line, "%s%s", i ? " " : "", plain ? word : quoted);
    }
    return g_string_free(line, FALSE);
}

char *phrase_bytes(double bytes)
{
    const char *unit = "KMGT";
    for (bytes /= 1024; bytes >= 1000 && unit[1]; unit++)
        bytes /= 1024;
    return g_strdup_printf("%.*f%c", bytes > 0 && bytes < 9.95, bytes, *unit);
}

char *phrase_time(const json_t *unix_time)
{
    char text[32];
    struct tm parts;
    time_t time = (time_t)json_number_value(unix_time);
    return time && localtime_r(&time, &parts) && strftime(text, sizeof text, "%F %T", &parts) ? g_strdup(text)
                                                                                              : NULL;
}

char *phrase_ranks(const json_t *numbers)
{
    size_t count = json_array_size(numbers);
    g_autofree int *ranks = g_new(int, count);
    for (size_t i = 0; i < count; i++)
        ranks[i] = (int)json_integer_value(json_array_get(numbers, i));
    GString *text = g_string_new(NULL);
    text_append_ranges(text, ranks, count, MOST_RANK_RANGES);
    return g_string_free(text, FALSE);
}
