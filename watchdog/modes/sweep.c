#include "watchdog/modes/modes.h"

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/record/exit_note.h"
#include "src/record/verdict.h"
#include "watchdog/run/reap.h"

/* For it to note the job's end, and to pass on the last output. */
#define KEEPER_PATIENCE_US (10 * SECOND_US)

/* NULL, with ERROR unset, when the attempt never started. "-" stands for the job that we were started in. */
static char *marker_of(const char *folder, GError **error)
{
    if (g_str_equal(folder, "-"))
        return g_strdup(g_getenv(MARKER_VARIABLE));
    g_autoptr(json_t) attempt = NULL;
    enum record_state state = record_check(folder, &attempt, error);
    if (state == RECORD_ALIVE)
        error_set(error, "--sweep: the supervisor of %s is alive", folder);
    g_autoptr(json_t) start = *error ? NULL : record_read_start(folder);
    return g_strdup(json_get_text(start, "marker"));
}

int sweep_attempt(struct session *session, const char *folder, GError **error)
{
    g_autofree char *marker = marker_of(folder, error);
    if (!marker)
        return *error ? EXIT_OWN_ERROR : 0;
    const struct setting_value *values = session->settings->values;
    session->signal_setup = signal_setup_apply();
    struct events events;
    events_open(&events, &session->signal_setup);
    struct leftovers *leftovers = leftovers_new();
    struct reaper reaper = {proctree_new(0),
                            roles_new(leftovers),
                            leftovers,
                            &events,
                            marker,
                            (int)values[SETTING_SIGNAL].number,
                            values[SETTING_GRACE].number,
                            false};
    const char *record = g_str_equal(folder, "-") ? NULL : folder;
    g_autoptr(json_t) survivors = reap(&reaper, record).survivors;
    if (record && json_array_size(survivors) == 0)
        exit_note_await_keeper(record, KEEPER_PATIENCE_US);
    roles_free(reaper.roles);
    proctree_free(reaper.tree);
    leftovers_free(leftovers);
    events_close(&events);
    if (json_array_size(survivors) == 0)
        return 0;
    error_set(error, "--sweep: could not kill pid %lld", json_integer_value(json_array_get(survivors, 0)));
    return EXIT_OWN_ERROR;
}
