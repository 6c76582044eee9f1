#include "watchdog/modes/observation.h"

#include "src/base/error.h"
#include "src/base/text.h"
#include "watchdog/report/diagnosis.h"
#include "watchdog/report/report.h"
#include "watchdog/report/wording.h"
#include "watchdog/watch/watch_json.h"

#define USUAL_SPAN_US (5 * SECOND_US)

int64_t observation_span(const struct settings *settings)
{
    const struct setting_value *deadlock = &settings->values[SETTING_DEADLOCK];
    return deadlock->layer == LAYER_FLAG && deadlock->number < DURATION_OFF ? deadlock->number
                                                                            : USUAL_SPAN_US;
}

void observation_await_round(const struct watch *watch)
{
    int64_t next_us = watch_next_round(watch);
    while (g_get_monotonic_time() < next_us && !watch->events->interrupted_by)
        events_wait(watch->events, next_us);
}

static const char *heading_for(const struct watch *watch)
{
    reason_set work = watch->ruling.unseen || !watch->whole ? 0 : watch->whole->reasons & REASONS_WORK;
    if (work & REASONS_MAIN_THREAD)
        return "the job is making progress";
    if (work)
        return "the job may be making progress, though its main threads stand still";
    return "cannot tell whether the job is stuck";
}

json_t *observation_result(struct watch *watch)
{
    json_t *result = watch_json_final(watch, watch->events);
    g_autofree char *finding = wording_finding(&watch->ruling);
    json_t *lines = watch->ruling.verdict
                        ? diagnosis_of_verdict(verdict_name(watch->ruling.verdict), finding, result)
                        : diagnosis_lines(heading_for(watch), result);
    g_autoptr(json_t) more =
        json_pack("{ss ss sn so so}", "verdict", verdict_name(watch->ruling.verdict), "cause",
                  verdict_cause_name(findings_cause(json_object_get(result, "signatures"))), "exit_status",
                  "host", json_text(g_get_host_name()), "diagnosis", lines);
    json_object_update(result, more);
    return result;
}

bool observation_print(json_t *result, const struct settings *settings, bool as_json, GError **error)
{
    g_autoptr(json_t) attempts = json_pack("[o]", result);
    const json_t *lines = json_object_get(result, "diagnosis");
    for (size_t i = 0; !as_json && i < json_array_size(lines); i++) {
        g_autofree char *line = text_printable(json_string_value(json_array_get(lines, i)), -1);
        printf("%s%s\n", i ? "" : "yawatch: ", line);
    }
    /* Not through /dev/stdout, which cannot be opened after su. */
    g_autofree char *text = as_json ? report_text(attempts) : NULL;
    if (text && (puts(text) == EOF || fflush(stdout) == EOF))
        return error_from_errno(error, "cannot write to standard output");
    const char *report = settings_text(settings, SETTING_REPORT);
    return !report || report_write(report, attempts, true, error);
}

int observation_exit_status(bool printed, const struct events *events)
{
    return printed ? 0 : events->interrupted_by ? EXIT_SIGNAL_BASE + events->interrupted_by : EXIT_OWN_ERROR;
}
