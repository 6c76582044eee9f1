#include "watchdog/run/attempt_state.h"

#include "src/base/duration.h"
#include "watchdog/watch/watch_json.h"

/* A job that ends this soon after a signal has ended because of it. */
#define DYING_US (60 * SECOND_US)

static int exit_status_after_reaping(const struct result *result)
{
    if (result->verdict == VERDICT_COMPLETED)
        return 0;
    if (result->verdict == VERDICT_CANCELLED)
        return EXIT_SIGNAL_BASE + SIGTERM;
    if (result->verdict == VERDICT_TIME_LIMIT)
        return EXIT_TIME_LIMIT;
    return result_allows_rerun(result) ? EXIT_REAPED : EXIT_REAPED_FOR_GOOD;
}

struct result *attempt_state_result(const struct attempt *attempt, enum verdict verdict, json_t *evidence)
{
    json_t *command = json_array();
    for (char *const *word = attempt->command; *word; word++)
        json_array_append_new(command, json_text(*word));
    g_autoptr(json_t) past = watch_json_of_past(attempt->watch);
    struct result *result = result_new();
    json_object_set_new(result->details, "command", command);
    result_merge_json(result, attempt->header);
    result_merge_json(result, past);
    result_merge_json(result, evidence);
    bool blameless = verdict == VERDICT_COMPLETED || verdict == VERDICT_CANCELLED;
    result->verdict = verdict;
    result->cause = blameless ? CAUSE_NONE : findings_cause(json_object_get(evidence, "signatures"));
    result->ended_us = g_get_real_time();
    result->exit_status = exit_status_after_reaping(result);
    json_decref(evidence);
    return result;
}

bool attempt_state_is_dying(const struct attempt *attempt)
{
    return g_get_real_time() - attempt->events.interrupted_us < DYING_US;
}

struct reaper attempt_state_reaper(struct attempt *attempt, bool spares_script)
{
    const struct setting_value *values = attempt->session->settings->values;
    const struct watch *watch = attempt->watch;
    return (struct reaper){watch->tree,
                           watch->roles,
                           watch->leftovers,
                           &attempt->events,
                           attempt->session->marker,
                           (int)values[SETTING_SIGNAL].number,
                           values[SETTING_GRACE].number,
                           spares_script};
}
