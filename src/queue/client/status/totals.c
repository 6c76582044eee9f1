#include "src/queue/client/status/totals.h"

#include <inttypes.h>
#include <string.h>

#include "src/queue/client/status/phrase.h"
#include "src/queue/client/status/view.h"
#include "src/queue/protocol/ranges.h"
#include "src/queue/protocol/wire.h"
#include "src/record/explanation.h"

#define HOUR_S 3600.0
#define MOST_NOTES 10
#define MOST_RANGES_OF_A_NOTE 8

struct totals {
    int64_t jobs;
    int64_t ended;
    json_t *by_state;
    double core_s;
    GArray *failed; /* of struct range */
    struct {
        char *text;
        GArray *ids;
    } long_notes[MOST_NOTES];
};

struct totals *totals_new(void)
{
    struct totals *totals = g_new(struct totals, 1);
    *totals = (struct totals){.by_state = json_object(), .failed = ranges_new()};
    return totals;
}

void totals_free(struct totals *totals)
{
    json_decref(totals->by_state);
    g_array_unref(totals->failed);
    for (size_t i = 0; i < MOST_NOTES && totals->long_notes[i].text; i++) {
        g_free(totals->long_notes[i].text);
        g_array_unref(totals->long_notes[i].ids);
    }
    g_free(totals);
}

static void add_long_note(struct totals *totals, const char *text, int64_t id)
{
    size_t i = 0;
    while (i < MOST_NOTES && totals->long_notes[i].text && strcmp(totals->long_notes[i].text, text) != 0)
        i++;
    if (i == MOST_NOTES)
        return;
    if (!totals->long_notes[i].text) {
        totals->long_notes[i].text = g_strdup(text);
        totals->long_notes[i].ids = ranges_new();
    }
    ranges_append(totals->long_notes[i].ids, id);
}

void totals_add(struct totals *totals, const json_t *job, double now)
{
    const char *reason = phrase_reason(job);
    const char *state = reason && g_str_has_prefix(reason, EXPLANATION_OF_COMPLETION)
                            ? "completed with an error"
                            : phrase_state(job);
    totals->jobs++;
    totals->ended += json_get_text(job, "outcome") != NULL;
    json_object_set_new(totals->by_state, state, json_integer(wire_integer(totals->by_state, state) + 1));
    totals->core_s += wire_number(job, "core_seconds") +
                      phrase_running_seconds(job, now) * (double)MAX(wire_integer(job, "cores"), 1);
    const char *note = json_get_text(job, "outcome") ? phrase_reason(job) : NULL;
    if (note && strlen(note) > VIEW_NARROWEST_NOTE)
        add_long_note(totals, note, wire_integer(job, "id"));
    if (phrase_has_failed(job))
        ranges_append(totals->failed, wire_integer(job, "id"));
}

char *totals_text(const struct totals *totals)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " job%s", totals->jobs, totals->jobs == 1 ? "" : "s");
    const char *separator = ": ";
    for (void *item = json_object_iter(totals->by_state); item;
         item = json_object_iter_next(totals->by_state, item)) {
        g_string_append_printf(text, "%s%lld %s", separator, json_integer_value(json_object_iter_value(item)),
                               json_object_iter_key(item));
        separator = ", ";
    }
    double hours = totals->core_s / HOUR_S;
    g_string_append_printf(text, "; %.*f core-hours", hours < 1 ? 3 : 1, hours);
    return g_string_free(text, FALSE);
}

char *totals_rerun_command(const struct totals *totals)
{
    g_autofree char *ids = ranges_join(totals->failed);
    return totals->failed->len ? g_strconcat("yactl rerun ", ids, NULL) : NULL;
}

/* The table has cut them to fit the screen. */
static void view_long_notes(const struct totals *totals, struct screen *screen)
{
    for (size_t i = 0; i < MOST_NOTES && totals->long_notes[i].text; i++) {
        const GArray *ranges = totals->long_notes[i].ids;
        g_autofree char *ids = ranges->len <= MOST_RANGES_OF_A_NOTE
                                   ? ranges_join(ranges)
                                   : g_strdup_printf("%" PRId64 " and others", ranges_at(ranges, 0).first);
        screen_paragraph(screen, "", STYLE_PLAIN, "Job%s %s: %s", strpbrk(ids, "-, ") ? "s" : "", ids,
                         totals->long_notes[i].text);
    }
}

void totals_view(const struct totals *totals, struct screen *screen)
{
    enum {
        MOST_RANGES = 100
    };
    if (totals->ended == 0)
        return;
    g_autofree char *text = totals_text(totals);
    g_autofree char *command = totals_rerun_command(totals);
    g_string_append_c(screen->text, '\n');
    if (screen->width < SCREEN_UNLIMITED)
        view_long_notes(totals, screen);
    screen_paragraph(screen, "", STYLE_PLAIN, "%s", text);
    /* Not wrapped, so that it can be copied. */
    if (command)
        g_string_append_printf(screen->text, "To run the failures again: %s\n",
                               totals->failed->len <= MOST_RANGES
                                   ? command
                                   : "yactl rerun --failed, with ids, --label or --all");
}
