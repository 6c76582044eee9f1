#include "watchdog/run/conclusion.h"

#include <sys/wait.h>

#include "src/base/duration.h"
#include "watchdog/run/left_running.h"
#include "watchdog/run/output_backup.h"
#include "watchdog/watch/notices.h"
#include "watchdog/watch/watch_json.h"

#define LAST_READ_PATIENCE_US (2 * SECOND_US)
#define NODES_PATIENCE_US (12 * SECOND_US)
#define PASSING_ON_US (2 * SECOND_US)
#define RECORD_PATIENCE_US SECOND_US
#define REMOVAL_PATIENCE_US (60 * SECOND_US)

static struct result *result_of_own_end(struct attempt *attempt)
{
    int wait_status = attempt->events.keeper.wait_status;
    int status = verdict_exit_status(wait_status);
    bool passes_on_our_kill = attempt->ended_last_launch && !attempt->session->interrupted &&
                              g_get_monotonic_time() - attempt->watch->judge.done_cleared_us < PASSING_ON_US;
    if (status != 0 && passes_on_our_kill) {
        notices_warn(attempt->session,
                     "the script then exited with status %d, which counts as completed; if it has more "
                     "steps, as after set -e, they did not run",
                     status);
        status = 0;
    }
    enum verdict verdict = status == 0                     ? VERDICT_COMPLETED
                           : attempt->session->interrupted ? VERDICT_CANCELLED
                                                           : VERDICT_FAILED;
    struct result *result = attempt_state_result(attempt, verdict, watch_json_now(attempt->watch));
    result->exit_status = status;
    if (verdict == VERDICT_FAILED)
        json_object_set_new(result->details, "last_line", scanner_last_words(attempt->watch->scanner));
    result->finalized = attempt->watch->whole && attempt->watch->whole->finalized && status != 0;
    json_object_set_new(result->details, "suspects", json_array());
    return result;
}

static void note_interruption(struct attempt *attempt)
{
    const struct events *events = &attempt->events;
    attempt->session->interrupted |= events->interrupted_by != 0;
    /* A shell stops its script after Ctrl-C only if the program died of it. */
    if (events->interrupted_at_terminal && events->interrupted_by == SIGINT &&
        events->keeper.wait_status == SIGINT)
        attempt->session->die_of = SIGINT;
}

static void record_verdict(struct attempt *attempt)
{
    struct session *session = attempt->session;
    g_autoptr(json_t) details = json_pack("{ss ss}", "verdict", verdict_name(attempt->result->verdict),
                                          "cause", verdict_cause_name(attempt->result->cause));
    record_append(session->record, "verdict", details, NULL);
    session_await(session, &attempt->events, session->record_worker, RECORD_PATIENCE_US);
}

static void remove_leftovers(void *leftovers)
{
    leftovers_remove(leftovers);
}

/* Returns the report's keys about what was ended. LEFT_RUNNING gets what outlasted a command that exited. */
static json_t *end_processes(struct attempt *attempt, GPtrArray *left_running)
{
    struct session *session = attempt->session;
    struct events *events = &attempt->events;
    const struct setting_value *values = session->settings->values;
    struct reaper reaper = attempt_state_reaper(attempt, false);
    /* What a site's job leaves running is Slurm's to end, and may be writing a checkpoint. */
    if (session->site && !attempt->result) {
        head_pause(attempt->watch->head);
        return json_object();
    }
    if (attempt->result)
        keeper_note_reaping(&events->keeper, attempt->result->exit_status);
    if (events->keeper.ended) {
        bool by_itself = !attempt->result && WIFEXITED(events->keeper.wait_status);
        int64_t time_left_us = session->time_limit_us - g_get_monotonic_time();
        left_running_await(session, &reaper, &attempt->streams,
                           by_itself ? MIN(values[SETTING_SLOW].number, time_left_us) : 0, left_running);
    }
    struct reaped reaped = reap_processes(&reaper);
    json_t *unconfirmed = json_array();
    reaped.ended +=
        head_end(attempt->watch->head, values[SETTING_GRACE].number + NODES_PATIENCE_US, unconfirmed);
    session_call(session, events, remove_leftovers, attempt->watch->leftovers, REMOVAL_PATIENCE_US);
    return json_pack("{si so so}", "killed", reaped.ended, "survivors", reaped.survivors, "unswept_nodes",
                     unconfirmed);
}

void conclusion_reach(struct attempt *attempt)
{
    struct session *session = attempt->session;
    struct events *events = &attempt->events;
    struct watch *watch = attempt->watch;
    stack_probe_disarm(watch->stack_probe);
    notices_say_why_untraced(session, watch, true);
    if (attempt->result && session->record)
        record_verdict(attempt);
    GPtrArray *left_running = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(json_t) ended = end_processes(attempt, left_running);
    note_interruption(attempt);
    if (!streams_drain(&attempt->streams, session, events))
        session->die_of = events->interrupted_by;
    note_interruption(attempt);
    follower_poll(watch->follower, LAST_READ_PATIENCE_US);
    scanner_sample(watch->scanner, g_get_monotonic_time());
    if (events->keeper.start_errno)
        stderr_writer_say(&session->stderr_writer, "cannot run %s: %s", attempt->command[0],
                          g_strerror(events->keeper.start_errno));
    if (!attempt->result)
        attempt->result = result_of_own_end(attempt);
    struct result *result = attempt->result;
    result->ended_us = g_get_real_time();
    result_merge_json(result, ended);
    g_ptr_array_unref(result->left_running);
    result->left_running = left_running;
    dry_run_conclude(&attempt->dry_run, result, attempt_state_is_dying(attempt) ? events->interrupted_us : 0);
    streams_conclude(&attempt->streams, result);
    bool has_retries = session->record || session->retries > (int)session->results->len;
    if (has_retries && result_allows_rerun(result))
        output_backup_copy(session, events, attempt->command, watch->overwritten, result);
}
