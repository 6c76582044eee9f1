#include "watchdog/modes/modes.h"

#include <string.h>

#include "src/base/error.h"
#include "watchdog/modes/observation.h"
#include "watchdog/modes/shares.h"
#include "watchdog/watch/tracing.h"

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
static void adopt_job(struct proctree *tree, int pid)
{
    proctree_adopt(tree, launcher_above(pid));
    proctree_refresh(tree);
    const GPtrArray *members = proctree_members(tree);
    for (unsigned i = 0; i < members->len; i++)
        if (strcmp(((struct member *)members->pdata[i])->row.name, "yakeeper") == 0) {
            proctree_narrow(tree, ((struct member *)members->pdata[i])->row.pid);
            return;
        }
}

static void observe(struct watch *watch, struct events *events, int64_t span_us)
{
    int64_t learnt_us = g_get_monotonic_time() + OBSERVATION_LEARNING_US;
    while (!events->interrupted_by) {
        const struct ruling *ruling = watch_round(watch, false);
        const struct summary *summary = watch->summary;
        tracing_seek_proof(watch);
        if (proctree_members(watch->tree)->len == 0 || ruling->verdict != VERDICT_NONE ||
            summary->now_us > learnt_us + 2 * span_us || (ruling->unseen && ruling->quiet_us >= span_us) ||
            (summary->since_us > learnt_us && (summary->reasons & REASONS_MAIN_THREAD)))
            return;
        observation_await_round(watch);
    }
}

int attach_to_job(struct session *session, int pid, bool as_json, GError **error)
{
    if (kill(pid, 0) != 0) {
        error_from_errno(error, "--attach: process %d", pid);
        return EXIT_OWN_ERROR;
    }
    int64_t span_us = observation_span(session->settings);
    struct policy policy = policy_of_span(span_us);
    session->signal_setup = signal_setup_apply();
    struct events events;
    events_open(&events, &session->signal_setup);
    struct watch *watch = watch_new(session, &events, &policy, NULL);
    bool presented = false;
    if (keeper_start(&events.keeper, NULL, &session->signal_setup, error)) {
        adopt_job(watch->tree, pid);
        observe(watch, &events, span_us);
        stack_probe_disarm(watch->stack_probe);
        if (watch->summary && (watch->summary->reasons & REASONS_MOVING))
            shares_sample(watch, &events);
        if (proctree_members(watch->tree)->len == 0)
            error_set(error, "--attach: process %d has ended", pid);
        else if (!events.interrupted_by)
            presented = observation_print(observation_result(watch), session->settings, as_json, error);
    }
    watch_free(watch);
    events_close(&events);
    return observation_exit_status(presented, &events);
}
