#include "src/queue/client/totals.h"

#include <inttypes.h>

#include "src/queue/client/phrase.h"
#include "src/queue/protocol/ranges.h"
#include "src/queue/protocol/wire.h"

#define HOUR_S 3600.0

struct totals {
    int64_t jobs;
    int64_t ended;
    json_t *by_state;
    double core_s;
    GArray *failed; /* of struct range */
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
    g_free(totals);
}

void totals_add(struct totals *totals, const json_t *job, double now)
{
    const char *state = phrase_state(job);
    totals->jobs++;
    totals->ended += json_get_text(job, "outcome") != NULL;
    json_object_set_new(totals->by_state, state, json_integer(wire_integer(totals->by_state, state) + 1));
    totals->core_s += wire_number(job, "core_seconds") +
                      phrase_running_seconds(job, now) * (double)MAX(wire_integer(job, "cores"), 1);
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
    screen_paragraph(screen, "", STYLE_PLAIN, "%s", text);
    /* Not wrapped, so that it can be copied. */
    if (command)
        g_string_append_printf(screen->text, "To run the failures again: %s\n",
                               totals->failed->len <= MOST_RANGES
                                   ? command
                                   : "yactl rerun --failed, with ids, --label or --all");
}
