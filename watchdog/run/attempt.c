#include "watchdog/run/attempt.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/settings_file.h"
#include "watchdog/report/diagnosis.h"
#include "watchdog/report/wording.h"
#include "watchdog/run/allocation.h"
#include "watchdog/run/binding.h"
#include "watchdog/run/hook.h"
#include "watchdog/run/notices.h"
#include "watchdog/run/output_backup.h"
#include "watchdog/run/reap.h"
#include "watchdog/run/streams.h"
#include "watchdog/run/watch_json.h"

/* A wait that overran by more than this was a suspension, of us or of the whole machine. */
#define OVERRUN_US SECOND_US
#define LAST_READ_PATIENCE_US (2 * SECOND_US)
#define NODES_PATIENCE_US (12 * SECOND_US)
#define PASSING_ON_US (2 * SECOND_US)
#define MOST_SPARED 1000

struct attempt {
    struct session *session;
    int number;
    char *const *command;
    struct events events;
    struct watch *watch;
    struct streams streams;
    struct binding binding;
    json_t *header;
    json_t *spared;
    json_t *result;              /* set by the first verdict, which stands */
    enum verdict spared_verdict; /* of this spell, so that a dry run reports it once */
    bool site_pauses;
    bool site_unreadable;
    bool ended_last_launch; /* we did, after its --done line, and the script has started no other */
    int64_t awake_us;       /* the last time at which we were certainly running */
};

static int exit_status_of(enum verdict verdict, enum cause cause, bool finalized)
{
    if (verdict == VERDICT_COMPLETED)
        return 0;
    if (verdict == VERDICT_CANCELLED)
        return EXIT_SIGNAL_BASE + SIGTERM;
    if (verdict == VERDICT_TIME_LIMIT)
        return EXIT_TIME_LIMIT;
    return verdict_allows_rerun(verdict, cause, finalized) ? EXIT_REAPED : EXIT_REAPED_FOR_GOOD;
}

/* Takes over EVIDENCE. A STATUS below 0 means that we end the job. */
static json_t *make_entry(const struct attempt *attempt, enum verdict verdict, int status, json_t *evidence)
{
    bool blameless = verdict == VERDICT_COMPLETED || verdict == VERDICT_CANCELLED;
    enum cause cause = blameless ? CAUSE_NONE : findings_cause(json_object_get(evidence, "signatures"));
    bool finalized = json_is_true(json_object_get(evidence, "finalized"));
    json_t *command = json_array();
    for (char *const *word = attempt->command; *word; word++)
        json_array_append_new(command, json_text(*word));
    json_t *entry =
        json_pack("{ss ss si so so s[] sb sn sO s[] si s[]}", "verdict", verdict_name(verdict), "cause",
                  verdict_cause_name(cause), "exit_status",
                  status >= 0 ? status : exit_status_of(verdict, cause, finalized), "command", command,
                  "ended", json_seconds(g_get_real_time()), "diagnosis", "finalized", finalized, "place",
                  "spared", attempt->spared, "kept", "killed", 0, "survivors");
    g_autoptr(json_t) past = watch_json_of_past(attempt->watch);
    json_object_update(entry, attempt->header);
    json_object_update(entry, past);
    json_object_update(entry, evidence);
    json_decref(evidence);
    return entry;
}

/* The site's word is read afresh before a kill, so that an admin can pause all kills. */
static bool is_sparing(struct attempt *attempt, bool before_kill)
{
    const struct settings *settings = attempt->session->settings;
    const struct setting_value *dry_run = &settings->values[SETTING_DRY_RUN];
    if (dry_run->layer >= LAYER_USER && dry_run->number)
        return true;
    if (before_kill) {
        g_autoptr(GError) error = NULL;
        attempt->site_pauses = settings_file_site_pauses(settings, attempt->session->command, &error);
        if (error && !attempt->site_unreadable)
            notices_warn(attempt->session, "%s; nothing is ended until the site's file can be read",
                         error->message);
        attempt->site_unreadable = error != NULL;
    }
    return attempt->site_pauses;
}

static void apply_snooze(struct attempt *attempt)
{
    g_autofree char *more = duration_format(attempt->events.snooze_us);
    const struct ruling *ruling = &attempt->watch->ruling;
    int64_t left_us = ruling->suspect ? ruling->due_in_us : 0;
    judge_snooze(&attempt->watch->judge, g_get_monotonic_time() + left_us + attempt->events.snooze_us);
    stderr_writer_say(&attempt->session->stderr_writer, "snoozed: the job gets %s more", more);
    attempt->events.snooze_us = 0;
}

static void note_spared(struct attempt *attempt, const json_t *entry)
{
    attempt->spared_verdict = attempt->watch->ruling.verdict;
    if (json_array_size(attempt->spared) < MOST_SPARED)
        json_array_append_new(attempt->spared,
                              json_pack("{sO sO so sn}", "verdict", json_object_get(entry, "verdict"),
                                        "cause", json_object_get(entry, "cause"), "time",
                                        json_seconds(g_get_real_time()), "recovered"));
    stderr_writer_say(&attempt->session->stderr_writer, "dry run: the job is left running");
}

static struct reaped reap_job(struct attempt *attempt, bool spares_script)
{
    const struct setting_value *values = attempt->session->settings->values;
    const struct watch *watch = attempt->watch;
    return reap(&(struct reaper){watch->family, watch->roles, watch->leftovers, &attempt->events,
                                 attempt->session->marker, (int)values[SETTING_SIGNAL].number,
                                 values[SETTING_GRACE].number, spares_script});
}

static bool is_script_around_launcher(const struct attempt *attempt)
{
    const GPtrArray *members = family_members(attempt->watch->family);
    const struct member *command = family_find(attempt->watch->family, attempt->events.keeper.command);
    for (unsigned i = 0; command && !command->launcher && !command->launch && i < members->len; i++)
        if (((struct member *)members->pdata[i])->launcher)
            return true;
    return false;
}

/* The script's later steps are work too. */
static void end_finished_launch(struct attempt *attempt)
{
    struct reaped reaped = reap_job(attempt, true);
    json_decref(reaped.survivors);
    stderr_writer_say(&attempt->session->stderr_writer,
                      "ended the launcher and its ranks; the script goes on");
    attempt->ended_last_launch = true;
    attempt->awake_us = g_get_monotonic_time();
    judge_start_over(&attempt->watch->judge, attempt->awake_us);
}

/* Evidence first, then the hook; and only then is it settled whether the job ends. */
static void on_verdict(struct attempt *attempt)
{
    struct session *session = attempt->session;
    const struct ruling *ruling = &attempt->watch->ruling;
    if (attempt->spared_verdict == ruling->verdict && is_sparing(attempt, true))
        return;
    stack_probe_disarm(attempt->watch->stack_probe);
    g_autoptr(json_t) entry =
        make_entry(attempt, ruling->verdict, -1, watch_json_with_stacks(attempt->watch, &attempt->events));
    g_autofree char *finding = wording_finding(ruling);
    g_autofree char *heading = g_strdup_printf("%s: %s", verdict_name(ruling->verdict), finding);
    json_object_set_new(entry, "diagnosis", diagnosis_lines(heading, entry));
    if (attempt->events.keeper.ended)
        return;
    stderr_writer_say_lines(&session->stderr_writer, json_object_get(entry, "diagnosis"));
    if (ruling->verdict != VERDICT_COMPLETED && ruling->verdict != VERDICT_TIME_LIMIT)
        hook_run(session, &attempt->events, entry);
    attempt->awake_us = g_get_monotonic_time();
    bool exited_well = attempt->events.keeper.ended && attempt->events.keeper.wait_status == 0;
    if (is_sparing(attempt, true))
        note_spared(attempt, entry);
    else if (ruling->verdict == VERDICT_COMPLETED && is_script_around_launcher(attempt))
        end_finished_launch(attempt);
    else if (!exited_well && (!attempt->events.snooze_us || ruling->verdict == VERDICT_TIME_LIMIT))
        attempt->result = g_steal_pointer(&entry);
}

static bool all_ranks_are_stopped(const struct summary *summary)
{
    for (unsigned i = 0; summary && i < summary->ranks->len; i++)
        if (summary_rank(summary, i)->stance != STANCE_STOPPED &&
            summary_rank(summary, i)->stance != STANCE_GONE)
            return false;
    return summary != NULL;
}

static void run_round(struct attempt *attempt)
{
    struct watch *watch = attempt->watch;
    struct events *events = &attempt->events;
    family_set_ancestor(watch->family, keeper_ancestor(&events->keeper));
    /* On Ctrl-Z, Open MPI stops its ranks but not itself. */
    if (events->suspend_requested && all_ranks_are_stopped(watch->summary))
        watch_skip(watch, g_get_monotonic_time() - watch->summary->now_us);
    const struct ruling *ruling = watch_round(watch, streams_are_blocked(&attempt->streams));
    /* The round may have been suspended too, and then its verdict is not to be trusted. */
    events_wait(events, 0);
    if (events->keeper.ended)
        return;
    attempt->ended_last_launch &= !watch->whole->new_ranks;
    notices_give(attempt->session, watch, is_sparing(attempt, false));
    g_autofree char *crowding = binding_check(&attempt->binding, watch, events->unwinder);
    if (crowding)
        notices_warn(attempt->session, "%s", crowding);
    if ((ruling->notices & NOTICE_RECOVERED) && attempt->spared_verdict != VERDICT_NONE) {
        json_object_set_new(json_array_get(attempt->spared, json_array_size(attempt->spared) - 1),
                            "recovered", json_seconds(g_get_real_time()));
        attempt->spared_verdict = VERDICT_NONE;
    }
    bool rests_on_nodes = ruling->verdict == VERDICT_STALL || ruling->verdict == VERDICT_DEADLOCK;
    if (ruling->verdict != VERDICT_NONE && !events->continued && !events->snooze_us &&
        (!rests_on_nodes || head_is_up_to_date(watch->head)))
        on_verdict(attempt);
    notices_publish(attempt->session, watch, attempt->header, attempt->result != NULL,
                    is_sparing(attempt, false));
}

/* Waits until the next round, or for less. Time in which we were suspended is taken off every clock. */
static void wait_a_while(struct attempt *attempt, int64_t until_us)
{
    struct events *events = &attempt->events;
    if (events->stop_with) {
        stack_probe_disarm(attempt->watch->stack_probe);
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
    streams_tend(&attempt->streams, events, &attempt->session->stderr_writer);
    if (events->snooze_us)
        apply_snooze(attempt);
}

static void supervise(struct attempt *attempt)
{
    const struct record *record = attempt->session->record;
    int64_t round_due_us = watch_next_round(attempt->watch);
    attempt->awake_us = g_get_monotonic_time();
    while (!attempt->events.keeper.ended && !attempt->result) {
        if (record && record_cancel_requested(record)) {
            attempt->result = make_entry(attempt, VERDICT_CANCELLED, -1, watch_json_now(attempt->watch));
        } else if (attempt->awake_us >= round_due_us) {
            run_round(attempt);
            round_due_us = watch_next_round(attempt->watch);
            round_due_us = MAX(round_due_us, attempt->awake_us + 1);
        } else {
            wait_a_while(attempt, round_due_us);
        }
    }
}

static json_t *entry_for_own_end(struct attempt *attempt)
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
    json_t *entry = make_entry(attempt, verdict, status, watch_json_now(attempt->watch));
    json_object_set_new(entry, "suspects", json_array());
    json_object_set_new(
        entry, "finalized",
        json_boolean(attempt->watch->whole && attempt->watch->whole->finalized && status != 0));
    return entry;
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

/* Returns false if the output could not be drained, and so must not be freed. */
static bool conclude(struct attempt *attempt)
{
    struct session *session = attempt->session;
    const struct setting_value *values = session->settings->values;
    struct watch *watch = attempt->watch;
    stack_probe_disarm(watch->stack_probe);
    if (attempt->result && session->record) {
        g_autoptr(json_t) details =
            json_pack("{sO sO}", "verdict", json_object_get(attempt->result, "verdict"), "cause",
                      json_object_get(attempt->result, "cause"));
        record_append(session->record, "verdict", details, NULL);
    }
    struct reaped reaped = reap_job(attempt, false);
    json_t *unconfirmed = json_array();
    reaped.ended += head_end(watch->head, values[SETTING_GRACE].number + NODES_PATIENCE_US, unconfirmed);
    note_interruption(attempt);
    bool drained = streams_drain(&attempt->streams, &attempt->events, &session->stderr_writer);
    note_interruption(attempt);
    bool files_answer = follower_poll(watch->follower, LAST_READ_PATIENCE_US);
    scanner_sample(watch->scanner, g_get_monotonic_time());
    if (attempt->events.keeper.start_errno)
        stderr_writer_say(&session->stderr_writer, "cannot run %s: %s", attempt->command[0],
                          g_strerror(attempt->events.keeper.start_errno));
    if (!attempt->result)
        attempt->result = entry_for_own_end(attempt);
    json_t *result = attempt->result;
    json_object_set_new(result, "ended", json_seconds(g_get_real_time()));
    json_object_set_new(result, "killed", json_integer(reaped.ended));
    json_object_set_new(result, "survivors", reaped.survivors);
    json_object_set_new(result, "unswept_nodes", unconfirmed);
    bool may_rerun = (session->record || session->retries > (int64_t)json_array_size(session->attempts)) &&
                     verdict_allows_rerun(verdict_from_name(json_get_text(result, "verdict")),
                                          verdict_cause_from_name(json_get_text(result, "cause")),
                                          json_is_true(json_object_get(result, "finalized")));
    if (may_rerun && files_answer)
        json_object_set_new(result, "kept", output_backup_copy(session, watch->overwritten, attempt->number));
    return drained;
}

static bool start(struct attempt *attempt, GError **error)
{
    g_autofree char *number = g_strdup_printf("%d", attempt->number);
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), FAMILY_MARKER, attempt->session->marker, TRUE);
    environment = g_environ_setenv(environment, "YAWATCH_ATTEMPT", number, TRUE);
    if (allocation_exists())
        environment = g_environ_setenv(environment, FAMILY_SLURM_MARKER, attempt->session->marker, TRUE);
    /* Or Open MPI 5 lets its ssh exit at once, and with it all trace of where the job runs. */
    environment = g_environ_setenv(environment, "PRTE_MCA_prte_leave_session_attached", "1", FALSE);
    struct keeper_job job = {.command = attempt->command, .environment = environment};
    if (!streams_open(&attempt->streams, attempt->watch->scanner, &job, error) ||
        !keeper_start(&attempt->events.keeper, &job, &attempt->session->signal_setup, error))
        return false;
    streams_start(&attempt->streams);
    return true;
}

json_t *attempt_run(struct session *session, int number, char *const *command, GError **error)
{
    const struct setting_value *dry_run = &session->settings->values[SETTING_DRY_RUN];
    struct policy policy = policy_of_settings(session->settings);
    struct attempt attempt = {.session = session,
                              .number = number,
                              .command = command,
                              .spared = json_array(),
                              .site_pauses = dry_run->number != 0};
    attempt.header = json_pack("{si so so}", "attempt", number, "host", json_text(g_get_host_name()),
                               "started", json_seconds(g_get_real_time()));
    events_open(&attempt.events, &session->signal_setup);
    attempt.watch = watch_new(session, &attempt.events, &policy, command);
    attempt.watch->leads = true;
    bool drained = true;
    if (start(&attempt, error)) {
        supervise(&attempt);
        drained = conclude(&attempt);
    }
    if (drained) {
        streams_close(&attempt.streams);
        watch_free(attempt.watch);
    } else {
        session->die_of = attempt.events.interrupted_by;
    }
    events_close(&attempt.events);
    json_decref(attempt.header);
    json_decref(attempt.spared);
    return attempt.result;
}
