#include "watchdog/modes/modes.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/text.h"
#include "watchdog/modes/shares.h"
#include "watchdog/report/diagnosis.h"
#include "watchdog/report/report.h"
#include "watchdog/report/wording.h"
#include "watchdog/run/tracing.h"
#include "watchdog/run/watch_json.h"

#define USUAL_SPAN_US (5 * SECOND_US)
/* The first rounds only learn what is there, and read the old output. */
#define LEARNING_US SECOND_US

/* Asked about one rank, a user wants to know about its job. */
static int launcher_above(int pid)
{
    struct proctable_row row;
    int top = pid;
    for (int at = pid; at > 1 && proctable_read_one(at, &row); at = row.parent) {
        const struct launcher *launcher = roles_launcher_of(&row);
        if (launcher && !launcher->remote)
            top = at;
    }
    return top;
}

/* A yawatch reads /proc all the time, which would pass for the job's progress. */
static void adopt_job(struct family *family, int pid)
{
    family_adopt(family, launcher_above(pid));
    family_refresh(family);
    const GPtrArray *members = family_members(family);
    for (unsigned i = 0; i < members->len; i++)
        if (strcmp(((struct member *)members->pdata[i])->row.name, "yakeeper") == 0) {
            family_narrow(family, ((struct member *)members->pdata[i])->row.pid);
            return;
        }
}

static void observe(struct watch *watch, struct events *events, int64_t span_us)
{
    int64_t learnt_us = g_get_monotonic_time() + LEARNING_US;
    while (!events->interrupted_by) {
        const struct ruling *ruling = watch_round(watch, false);
        const struct summary *summary = watch->summary;
        tracing_seek_proof(watch);
        if (family_members(watch->family)->len == 0 || ruling->verdict != VERDICT_NONE ||
            summary->now_us > learnt_us + 2 * span_us || (ruling->unseen && ruling->quiet_us >= span_us) ||
            (summary->since_us > learnt_us && (summary->reasons & REASONS_MAIN_LINE)))
            return;
        int64_t next_us = watch_next_round(watch);
        while (g_get_monotonic_time() < next_us && !events->interrupted_by)
            events_wait(events, next_us);
    }
}

static char *heading_for(const struct watch *watch)
{
    reason_set work = watch->ruling.unseen || !watch->summary ? 0 : watch->summary->reasons & REASONS_WORK;
    if (work & REASONS_MAIN_LINE)
        return g_strdup("the job is making progress");
    if (work)
        return g_strdup("the job may be making progress, though its main threads stand still");
    return g_strdup("cannot tell whether the job is stuck");
}

static bool present(const struct session *session, struct watch *watch, struct events *events, bool as_json,
                    GError **error)
{
    g_autoptr(json_t) attempts = json_pack("[o]", watch_json_final(watch, events));
    json_t *entry = json_array_get(attempts, 0);
    g_autofree char *heading = heading_for(watch);
    g_autofree char *finding = wording_finding(&watch->ruling);
    json_t *lines = watch->ruling.verdict
                        ? diagnosis_of_verdict(verdict_name(watch->ruling.verdict), finding, entry)
                        : diagnosis_lines(heading, entry);
    g_autoptr(json_t) more =
        json_pack("{ss ss sn so so}", "verdict", verdict_name(watch->ruling.verdict), "cause",
                  verdict_cause_name(findings_cause(json_object_get(entry, "signatures"))), "exit_status",
                  "host", json_text(g_get_host_name()), "diagnosis", lines);
    json_object_update(entry, more);
    for (size_t i = 0; !as_json && i < json_array_size(lines); i++) {
        g_autofree char *line = text_printable(json_string_value(json_array_get(lines, i)), -1);
        printf("%s%s\n", i ? "" : "yawatch: ", line);
    }
    const char *report = settings_text(session->settings, SETTING_REPORT);
    return (!as_json || report_write("/dev/stdout", attempts, true, error)) &&
           (!report || report_write(report, attempts, true, error));
}

int attach_to_job(struct session *session, int pid, bool as_json, GError **error)
{
    if (kill(pid, 0) != 0) {
        error_from_errno(error, "--attach: process %d", pid);
        return EXIT_OWN_ERROR;
    }
    const struct setting_value *deadlock = &session->settings->values[SETTING_DEADLOCK];
    int64_t span_us =
        deadlock->layer == LAYER_FLAG && deadlock->number < DURATION_OFF ? deadlock->number : USUAL_SPAN_US;
    struct policy policy = policy_of_span(span_us);
    session->signal_setup = signal_setup_apply();
    struct events events;
    events_open(&events, &session->signal_setup);
    struct watch *watch = watch_new(session, &events, &policy, NULL);
    bool presented = false;
    if (keeper_start(&events.keeper, NULL, &session->signal_setup, error)) {
        adopt_job(watch->family, pid);
        observe(watch, &events, span_us);
        stack_probe_disarm(watch->stack_probe);
        if (watch->summary && (watch->summary->reasons & REASONS_MOVING))
            shares_sample(watch, &events);
        if (family_members(watch->family)->len == 0)
            error_set(error, "--attach: process %d has ended", pid);
        else if (!events.interrupted_by)
            presented = present(session, watch, &events, as_json, error);
    }
    watch_free(watch);
    events_close(&events);
    return presented ? 0 : events.interrupted_by ? EXIT_SIGNAL_BASE + events.interrupted_by : EXIT_OWN_ERROR;
}
