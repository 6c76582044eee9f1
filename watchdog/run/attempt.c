#include "watchdog/run/attempt.h"

#include "src/base/duration.h"
#include "watchdog/allocation/allocation.h"
#include "watchdog/allocation/outside_work.h"
#include "watchdog/report/diagnosis.h"
#include "watchdog/report/wording.h"
#include "watchdog/run/conclusion.h"
#include "watchdog/run/hook.h"
#include "watchdog/run/inner_watch.h"
#include "watchdog/run/output_backup.h"
#include "watchdog/watch/notices.h"
#include "watchdog/watch/tracing.h"
#include "watchdog/watch/watch_json.h"

/* A wait that overran by more than this was a suspension, of us or of the whole machine. */
#define OVERRUN_US SECOND_US
/* Once --time has run out, for the stacks of the diagnosis. */
#define LAST_SAMPLES_US (5 * SECOND_US)
/* A job that keeps pausing should not keep mailing its owner. */
#define BETWEEN_WARNING_HOOKS_US (3600 * SECOND_US)

static bool is_sparing(const struct attempt *attempt)
{
    return dry_run_is_on(&attempt->dry_run, attempt->session->settings);
}

/* It adds to what is left of the window, or of an earlier snooze. */
static void apply_snooze(struct attempt *attempt)
{
    g_autofree char *more = duration_format(attempt->events.snooze_us);
    struct judge *judge = &attempt->watch->judge;
    const struct ruling *ruling = &attempt->watch->ruling;
    int64_t window_end_us = g_get_monotonic_time() + (ruling->suspect ? ruling->due_in_us : 0);
    judge_snooze(judge,
                 MIN(MAX(window_end_us, judge->snoozed_until_us) + attempt->events.snooze_us, DURATION_OFF));
    stderr_writer_tell(&attempt->session->stderr_writer, "snoozed: the job gets %s more", more);
    attempt->events.snooze_us = 0;
}

static bool is_script_around_launcher(const struct attempt *attempt)
{
    const GPtrArray *members = proctree_members(attempt->watch->tree);
    const struct member *command = proctree_find(attempt->watch->tree, attempt->events.keeper.command);
    for (unsigned i = 0; command && !command->launcher && !command->launch && i < members->len; i++)
        if (((struct member *)members->pdata[i])->launcher)
            return true;
    return false;
}

/* The script's later steps are work too. */
static void end_finished_launch(struct attempt *attempt)
{
    struct reaper reaper = attempt_state_reaper(attempt, true);
    /* The files stay, since the script may have started its next launch already. */
    json_decref(reap_processes(&reaper).survivors);
    stderr_writer_tell(&attempt->session->stderr_writer,
                       "ended the launcher and its ranks; the script goes on");
    attempt->ended_last_launch = true;
    attempt->awake_us = g_get_monotonic_time();
    judge_start_over(&attempt->watch->judge, attempt->awake_us);
}

static struct result *diagnose(struct attempt *attempt)
{
    const struct ruling *ruling = &attempt->watch->ruling;
    g_autoptr(json_t) evidence = watch_json_final(attempt->watch, &attempt->events);
    g_autofree char *finding = wording_finding(ruling);
    json_t *lines = diagnosis_of_verdict(verdict_name(ruling->verdict), finding, evidence);
    json_object_set_new(evidence, "diagnosis", lines);
    if (attempt->events.keeper.ended)
        return NULL;
    stderr_writer_tell_lines(&attempt->session->stderr_writer, lines);
    return attempt_state_result(attempt, ruling->verdict, g_steal_pointer(&evidence));
}

/* As it would read if Slurm killed the job, and us, now. */
static void update_shared_report(struct attempt *attempt)
{
    if (!attempt->shared_report)
        return;
    g_autoptr(Result) result =
        attempt_state_result(attempt, VERDICT_CANCELLED, watch_json_now(attempt->watch));
    dry_run_conclude(&attempt->dry_run, result,
                     attempt_state_is_dying(attempt) ? attempt->events.interrupted_us : 0);
    shared_report_update(attempt->shared_report, attempt->session, result);
}

static void run_warning_hook(struct attempt *attempt)
{
    struct session *session = attempt->session;
    g_autofree char *warning = notices_last_warning(session, attempt->watch, is_sparing(attempt));
    if (!warning || !settings_text(session->settings, SETTING_ON_WARNING) ||
        attempt->awake_us < attempt->warning_hook_due_us)
        return;
    json_t *evidence = watch_json_with_stacks(attempt->watch, &attempt->events);
    json_t *lines = diagnosis_lines("", evidence);
    json_array_set_new(lines, 0, json_text(warning));
    json_object_set_new(evidence, "diagnosis", lines);
    g_autoptr(Result) result = attempt_state_result(attempt, attempt->watch->ruling.pending, evidence);
    hook_run(session, &attempt->events, SETTING_ON_WARNING, result, false);
    attempt->awake_us = g_get_monotonic_time();
    attempt->warning_hook_due_us = attempt->awake_us + BETWEEN_WARNING_HOOKS_US;
}

/* Evidence first, then the hook; and only then is it settled whether the job ends. */
static void on_verdict(struct attempt *attempt)
{
    struct session *session = attempt->session;
    struct events *events = &attempt->events;
    enum verdict verdict = attempt->watch->ruling.verdict;
    if (attempt->dry_run.verdict == verdict && dry_run_spares(&attempt->dry_run, session, events, verdict))
        return;
    stack_probe_disarm(attempt->watch->stack_probe);
    g_autoptr(Result) result = diagnose(attempt);
    if (!result)
        return;
    if (verdict != VERDICT_COMPLETED && verdict != VERDICT_TIME_LIMIT)
        hook_run(session, events, SETTING_ON_STALL, result,
                 settings_text(session->settings, SETTING_ON_STALL) &&
                     dry_run_spares(&attempt->dry_run, session, events, verdict));
    bool spared = dry_run_spares(&attempt->dry_run, session, events, verdict);
    attempt->awake_us = g_get_monotonic_time();
    bool exited_well = events->keeper.ended && events->keeper.wait_status == 0;
    if (spared) {
        dry_run_note_spared(&attempt->dry_run, g_steal_pointer(&result));
        stderr_writer_tell(&session->stderr_writer, "dry run: the job is left running");
        update_shared_report(attempt);
    } else if (verdict == VERDICT_COMPLETED && is_script_around_launcher(attempt)) {
        end_finished_launch(attempt);
    } else if (!exited_well && (!events->snooze_us || verdict == VERDICT_TIME_LIMIT)) {
        attempt->result = g_steal_pointer(&result);
    }
}

/* When --time runs out; never in a dry run. The judge's start leaves out the time spent suspended. */
static void update_time_limit(struct attempt *attempt)
{
    const struct judge *judge = &attempt->watch->judge;
    int64_t time_us = attempt->session->settings->values[SETTING_TIME].number;
    attempt->session->time_limit_us = judge->started_us + (is_sparing(attempt) ? DURATION_OFF : time_us);
    attempt->events.round_limit_us = attempt->session->time_limit_us + LAST_SAMPLES_US;
}

static bool all_ranks_are_stopped(const struct summary *summary)
{
    for (unsigned i = 0; summary && i < summary->ranks->len; i++)
        if (summary_rank(summary, i)->status != RANK_STOPPED && summary_rank(summary, i)->status != RANK_GONE)
            return false;
    return summary != NULL;
}

/* Before a site's job is warned or ruled on. Returns true if its windows have started anew. */
static bool spare_for_outside_work(struct attempt *attempt)
{
    struct watch *watch = attempt->watch;
    const struct ruling *ruling = &watch->ruling;
    bool is_new_verdict = verdict_is_hang(ruling->verdict) && ruling->verdict != attempt->dry_run.verdict;
    bool is_warned =
        (ruling->notices & NOTICE_HALFWAY) && verdict_is_hang(ruling->pending) && !is_sparing(attempt);
    const char *why =
        attempt->session->site && (is_new_verdict || is_warned) ? outside_work_find(watch->tree) : NULL;
    if (!why)
        return false;
    if (!attempt->told_of_outside_work)
        notices_warn(attempt->session, "no progress seen, but the job is left alone: %s", why);
    attempt->told_of_outside_work = true;
    attempt->awake_us = g_get_monotonic_time();
    judge_start_over(&watch->judge, attempt->awake_us);
    return true;
}

static void run_round(struct attempt *attempt)
{
    struct watch *watch = attempt->watch;
    struct events *events = &attempt->events;
    proctree_set_ancestor(watch->tree, keeper_ancestor(&events->keeper));
    if (attempt->stands_aside && inner_watch_goes_on(watch))
        return;
    /* On Ctrl-Z, Open MPI stops its ranks but not itself. */
    if (events->suspend_requested && all_ranks_are_stopped(watch->summary))
        watch_skip(watch, g_get_monotonic_time() - watch->summary->now_us);
    const struct ruling *ruling = watch_round(watch, streams_are_blocked(&attempt->streams));
    output_backup_note_tees(watch->tree, watch->overwritten);
    /* The round may have been suspended too, and then its verdict is not to be trusted. */
    events_wait(events, 0);
    attempt->stands_aside = attempt->session->site && inner_watch_has_begun(watch);
    if (attempt->stands_aside)
        attempt->session->site->has_yielded = true;
    if (events->keeper.ended || attempt->stands_aside || spare_for_outside_work(attempt))
        return;
    /* The site may have backed out since the job started. */
    if (attempt->session->site && (ruling->notices & NOTICE_HALFWAY))
        dry_run_spares(&attempt->dry_run, attempt->session, events, ruling->pending);
    tracing_seek_proof(watch);
    watch_json_update_slow_ranks(watch);
    attempt->ended_last_launch &= !watch->whole->new_ranks;
    if (ruling->notices & NOTICE_RECOVERED)
        dry_run_note_recovery(&attempt->dry_run);
    if (attempt_state_is_dying(attempt))
        watch->ruling.notices &= ~(unsigned)NOTICE_RECOVERED;
    notices_give(attempt->session, watch, is_sparing(attempt));
    run_warning_hook(attempt);
    g_autofree char *crowding = binding_check(&attempt->binding, watch, events->unwinder);
    if (crowding)
        notices_warn(attempt->session, "%s", crowding);
    bool rests_on_nodes = ruling->verdict == VERDICT_STALL || ruling->verdict == VERDICT_DEADLOCK;
    if (ruling->verdict != VERDICT_NONE && !events->continued && !events->snooze_us &&
        (!rests_on_nodes || head_is_up_to_date(watch->head)))
        on_verdict(attempt);
    notices_publish(attempt->session, watch, attempt->header, attempt->result != NULL, is_sparing(attempt));
}

/* Waits until the next round, or for less. Time in which we were suspended is taken off every clock. */
static void wait_a_while(struct attempt *attempt, int64_t until_us)
{
    struct events *events = &attempt->events;
    if (events->stop_with) {
        stack_probe_disarm(attempt->watch->stack_probe);
        /* While we are stopped, a traced thread could not even be continued. */
        tracer_force_disarm(events->tracer);
        head_pause(attempt->watch->head);
        signal_setup_raise(events->stop_with);
        events->stop_with = 0;
    }
    int64_t start_us = g_get_monotonic_time();
    events_wait(events, events->continued ? 0 : until_us);
    int64_t now_us = g_get_monotonic_time();
    if (events->continued || now_us - MAX(until_us, start_us) > OVERRUN_US)
        watch_skip(attempt->watch, now_us - attempt->awake_us);
    events->continued = false;
    attempt->awake_us = now_us;
    update_time_limit(attempt);
    streams_tend(&attempt->streams, attempt->session, events);
    if (events->snooze_us)
        apply_snooze(attempt);
    if (events->interrupted_us != attempt->reported_signal_us && !events->keeper.ended)
        update_shared_report(attempt);
    attempt->reported_signal_us = events->interrupted_us;
}

static void supervise(struct attempt *attempt)
{
    struct record *record = attempt->session->record;
    int64_t round_due_us = watch_next_round(attempt->watch);
    attempt->awake_us = g_get_monotonic_time();
    while (!attempt->events.keeper.ended && !attempt->result) {
        if (record && record_cancel_requested(record)) {
            attempt->result =
                attempt_state_result(attempt, VERDICT_CANCELLED, watch_json_now(attempt->watch));
        } else if (attempt->awake_us >= round_due_us) {
            run_round(attempt);
            round_due_us = watch_next_round(attempt->watch);
            round_due_us = MAX(round_due_us, attempt->awake_us + 1);
        } else {
            wait_a_while(attempt, round_due_us);
        }
    }
}

static bool start(struct attempt *attempt, GError **error)
{
    if (attempt->session->site)
        return keeper_adopt(&attempt->events.keeper, attempt->session->site->keeper, error);
    g_autofree char *number = g_strdup_printf("%d", attempt->number);
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), MARKER_VARIABLE, attempt->session->marker, TRUE);
    environment = g_environ_setenv(environment, "YAWATCH_ATTEMPT", number, TRUE);
    if (allocation_exists())
        environment = g_environ_setenv(environment, MARKER_SLURM_VARIABLE, attempt->session->marker, TRUE);
    environment = g_environ_setenv(environment, MARKER_APPTAINER_VARIABLE, attempt->session->marker, TRUE);
    if (tracing_is_wanted(attempt->session))
        environment = tracing_preload(attempt->watch, environment);
    struct keeper_job job = {.command = attempt->command,
                             .environment = environment,
                             .exit_note = record_exit_note(attempt->session->record)};
    if (!streams_open(&attempt->streams, attempt->watch->scanner, &job, error) ||
        !keeper_start(&attempt->events.keeper, &job, &attempt->session->signal_setup, error))
        return false;
    streams_on_job_start(&attempt->streams);
    return true;
}

struct result *attempt_run(struct session *session, int number, char *const *command,
                           struct shared_report *shared_report, GError **error)
{
    struct policy policy = policy_of_settings(session->settings);
    struct attempt attempt = {.session = session,
                              .number = number,
                              .command = command,
                              .shared_report = shared_report,
                              .dry_run = dry_run_start(session->settings)};
    attempt.header = json_pack("{si so so}", "attempt", number, "host", json_text(g_get_host_name()),
                               "started", json_seconds(g_get_real_time()));
    events_open(&attempt.events, &session->signal_setup);
    attempt.watch = watch_new(session, &attempt.events, &policy, command);
    attempt.watch->leads = true;
    session->stderr_writer.scanner = attempt.watch->scanner;
    update_time_limit(&attempt);
    if (start(&attempt, error)) {
        supervise(&attempt);
        conclusion_reach(&attempt);
    }
    session->stderr_writer.scanner = NULL;
    if (!session->has_stuck_thread) {
        streams_close(&attempt.streams);
        watch_free(attempt.watch);
    }
    events_close(&attempt.events);
    json_decref(attempt.header);
    dry_run_clear(&attempt.dry_run);
    return attempt.result;
}
