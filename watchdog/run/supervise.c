#include "watchdog/run/supervise.h"

#include <sys/stat.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/record/blame.h"
#include "src/record/rerun.h"
#include "src/record/verdict.h"
#include "watchdog/allocation/allocation.h"
#include "watchdog/allocation/requeue.h"
#include "watchdog/loop/queued_file.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/probe/proc/proctree.h"
#include "watchdog/report/report.h"
#include "watchdog/run/attempt.h"
#include "watchdog/run/hook.h"
#include "watchdog/run/output_backup.h"
#include "watchdog/run/reporter.h"
#include "watchdog/run/shared_report.h"

#define LEAST_USEFUL_TIME_US (60 * SECOND_US)
#define MOST_NAMED 20
#define MESSAGES_PATIENCE_US (10 * SECOND_US)

static bool open_record(struct session *session, GError **error)
{
    g_autoptr(json_t) start =
        json_pack("{si si so so}", "attempt", session->first_attempt, "pid", getpid(), "host",
                  json_text(g_get_host_name()), "marker", json_text(session->marker));
    session->record = record_create(session->record_folder, start, error);
    return session->record != NULL;
}

static bool hands_back(const struct session *session)
{
    return session->settings->values[SETTING_REQUEUE].number && allocation_exists() && !session->record;
}

static void append_names(GString *text, const char *lead, const GPtrArray *names)
{
    for (unsigned i = 0; i < MIN(names->len, MOST_NAMED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : lead, (const char *)names->pdata[i]);
    g_string_append(text, names->len > MOST_NAMED ? ", ..." : "");
}

static void say_outcome(struct session *session, const struct result *result, const struct rerun *rerun)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *whose = result->left_running->len ? " that the job left running"
                        : result->diagnosis->len  ? ""
                                                  : " of the job";
    /* A launcher that we end takes its ranks with it. */
    unsigned count = MAX(result->killed, result->left_running->len);
    if (result->killed > 0) {
        g_string_append_printf(text, "; ended %u process%s%s", count, count == 1 ? "" : "es", whose);
        append_names(text, ": ", result->left_running);
    } else if (rerun->wanted) {
        g_string_append_printf(text, "; the job failed (cause: %s)", verdict_cause_name(result->cause));
    }
    for (unsigned i = 0; i < MIN(result->survivors->len, MOST_NAMED); i++)
        g_string_append_printf(text, "%s%d", i ? ", " : "; could not kill pid ",
                               g_array_index(result->survivors, int, i));
    append_names(text, "; processes may be left on ", result->unswept_nodes);
    if (result->kept->len > 0)
        g_string_append_printf(text, "; its output is kept as %s%s", (const char *)result->kept->pdata[0],
                               result->kept->len > 1 ? " and the like" : "");
    if (rerun->refusal)
        g_string_append_printf(text, "; no rerun: %s", rerun->refusal);
    if (result->unkept)
        g_string_append_printf(text, "; no copy of its output: %s", result->unkept);
    if (rerun->wanted) {
        bool waits = rerun->delay_us > 0 && !hands_back(session);
        g_autofree char *delay = duration_format(rerun->delay_us);
        g_string_append_printf(text, "; %s attempt %d of %d%s%s",
                               hands_back(session) ? "handing the job back to Slurm for" : "starting",
                               result->number + 1, session->retries + 1, waits ? " in " : "",
                               waits ? delay : "");
    }
    bool ended_cleanly = result->exit_status == 0 && result->diagnosis->len == 0 &&
                         result->survivors->len == 0 && result->left_running->len == 0;
    if (text->len > 0 && !ended_cleanly)
        stderr_writer_tell(&session->stderr_writer, "%s", text->str + 2);
}

/* Returns the signal that has asked us to end since the last attempt, or 0. */
static int back_off(struct events *events, int64_t delay_us)
{
    int64_t deadline_us = g_get_monotonic_time() + delay_us;
    do
        events_wait(events, events->interrupted_by ? 0 : deadline_us);
    while (!events->interrupted_by && g_get_monotonic_time() < deadline_us);
    return events->interrupted_by;
}

/* A rerun of `PROGRAM < INPUT` must read the input again. */
static void rewind_input(struct session *session, off_t start)
{
    struct stat status;
    if (start >= 0)
        lseek(STDIN_FILENO, start, SEEK_SET);
    else if (fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) && session->results->len == 1)
        stderr_writer_say(&session->stderr_writer,
                          "note: standard input is a pipe, so a rerun gets only what is still unread");
}

/* Without a checkpoint, a rerun needs at least the time that the attempt has worked. */
static bool allocation_has_time(const struct session *session, const struct result *result, int64_t delay_us)
{
    int64_t worked_us = result->ended_us - result->started_us - result->quiet_us;
    int64_t again_us = settings_text(session->settings, SETTING_RESTART) ? 0 : worked_us;
    return allocation_time_left() >= delay_us + again_us + LEAST_USEFUL_TIME_US;
}

/* Slurm truncates the job's output file when it starts it again, unless told to append. */
static void keep_own_output(struct session *session, struct events *events, struct result *result)
{
    g_autoptr(GHashTable) outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    session_await(session, events, session->stderr_writer.worker, MESSAGES_PATIENCE_US);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        char *path = procfile_descriptor(getpid(), fd);
        if (path)
            g_hash_table_add(outputs, path);
    }
    output_backup_copy(session, events, (char *const[]){NULL}, outputs, result);
}

static struct rerun decide(struct session *session, struct events *events, struct result *result)
{
    /* Attempts before a requeue count, whether or not a report has kept them. */
    int unrecorded = result->number - (int)session->results->len;
    int retries = session->interrupted ? 0 : session->retries - unrecorded;
    if (hands_back(session) && rerun_decide(session->results, retries).wanted)
        keep_own_output(session, events, result);
    struct rerun rerun = rerun_decide(session->results, retries);
    if (rerun.wanted && !hands_back(session) && !allocation_has_time(session, result, rerun.delay_us))
        return (struct rerun){
            .refusal = "too little of the allocation's time is left; --requeue would ask Slurm for more"};
    return rerun;
}

static void hand_back(struct session *session, struct events *events)
{
    enum {
        SIGTERM_PATIENCE_S = 10
    };
    g_autoptr(GError) error = NULL;
    const struct result *last = session->results->pdata[session->results->len - 1];
    const char *blamed = blame_host(last->details);
    g_autofree char *avoided = blamed ? requeue_nodes_to_avoid(blamed) : NULL;
    if (avoided)
        stderr_writer_say(&session->stderr_writer, "asking Slurm to avoid %s", avoided);
    session_await(session, events, session->stderr_writer.worker, MESSAGES_PATIENCE_US);
    /* The signal that a requeue brings may end scontrol itself, and then we get it too. */
    bool accepted = requeue_job(avoided, &error);
    if (!back_off(events, (accepted ? SIGTERM_PATIENCE_S : 1) * SECOND_US) && !accepted)
        stderr_writer_say(&session->stderr_writer, "cannot requeue: %s", error->message);
}

/* Only a further signal cuts it short, since its owner wants to hear of a job that was cancelled too. */
static void tell_of_end(struct session *session, struct events *events)
{
    if (!settings_text(session->settings, SETTING_ON_END))
        return;
    session_await(session, events, session->stderr_writer.worker, MESSAGES_PATIENCE_US);
    int interrupted_by = events->interrupted_by;
    events->interrupted_by = 0;
    hook_run(session, events, SETTING_ON_END, session->results->pdata[session->results->len - 1], false);
    events->interrupted_by = events->interrupted_by ? events->interrupted_by : interrupted_by;
}

/* Returns the exit status. EVENTS is for the waits between attempts. */
static int run_attempts(struct session *session, struct events *events, GError **error)
{
    const char *restart = settings_text(session->settings, SETTING_RESTART);
    char *const restart_command[] = {"/bin/sh", "-c", (char *)restart, NULL};
    off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    struct reporter *reporter = reporter_new();
    struct shared_report *shared_report = shared_report_new(session);
    struct rerun rerun = {0};
    int status = EXIT_OWN_ERROR;
    for (int number = session->first_attempt;; number++) {
        struct result *result =
            attempt_run(session, number, restart && number > 1 ? restart_command : session->command,
                        shared_report, error);
        status = result ? result->exit_status : EXIT_OWN_ERROR;
        if (!result)
            break;
        g_ptr_array_add(session->results, result);
        rerun = decide(session, events, result);
        say_outcome(session, result, &rerun);
        if (!rerun.wanted || hands_back(session))
            break;
        reporter_write(reporter, session, events);
        shared_report_update(shared_report, session, NULL);
        rewind_input(session, input_start);
        session_await(session, events, session->stderr_writer.worker, MESSAGES_PATIENCE_US);
        if (back_off(events, rerun.delay_us)) {
            status = EXIT_SIGNAL_BASE + events->interrupted_by;
            break;
        }
        /* What a cut-off node still runs of this attempt must not be taken for the next. */
        g_free(session->marker);
        session->marker = proctree_new_marker();
    }
    reporter_finish(reporter, session, events);
    shared_report_finish(shared_report, session, events);
    if (rerun.wanted && hands_back(session) && !events->interrupted_by)
        hand_back(session, events);
    else if (!session->record && session->results->len > 0)
        tell_of_end(session, events);
    return status;
}

static void plan_attempts(struct session *session, const char *report)
{
    enum {
        USUAL_REQUEUES = 2
    };
    const struct setting_value *retries = &session->settings->values[SETTING_RETRIES];
    session->retries = session->record_folder ? 0 : (int)retries->number;
    if (session->record_folder)
        return;
    if (!hands_back(session) && session->retries == 0 && settings_text(session->settings, SETTING_RESTART) &&
        session->settings->values[SETTING_RESTART].layer == LAYER_FLAG)
        stderr_writer_say(&session->stderr_writer, "warning: --restart has no effect without --retries");
    if (!hands_back(session))
        return;
    session->retries = retries->layer == LAYER_DEFAULT ? USUAL_REQUEUES : session->retries;
    session->first_attempt = allocation_restarts() + 1;
    bool earlier = report && session->first_attempt > 1 && g_file_test(report, G_FILE_TEST_IS_REGULAR);
    g_autoptr(json_t) so_far = earlier ? json_load_file(report, 0, NULL) : NULL;
    g_ptr_array_unref(session->results);
    session->results = result_list_from_json(json_object_get(so_far, "attempts"));
}

struct record_end {
    struct record *record;
    json_t *attempt;
    GError *error; /* of the last try */
};

static void write_record_end(void *data)
{
    struct record_end *end = data;
    g_clear_error(&end->error);
    record_finish(end->record, end->attempt, &end->error);
}

/* The queue takes the end to mean that the output is whole. A full or hung disk may clear, and until it does
 * an unrecorded end would have the job run twice. So only a new signal ends this wait. */
static void finish_record(struct session *session, struct events *events)
{
    enum {
        TRIES = 600
    };
    struct record_end *end = g_new(struct record_end, 1);
    *end = (struct record_end){session->record, result_to_json(session->results->pdata[0]), NULL};
    session->interrupted = false;
    session->time_limit_us = DURATION_OFF;
    events->interrupted_by = 0;
    for (int tries = 0; tries == 0 || (end->error && tries < TRIES && !back_off(events, SECOND_US));
         tries++) {
        worker_push(session->record_worker, write_record_end, end);
        if (!session_await(session, events, session->record_worker, DURATION_OFF))
            return;
        if (end->error && tries == 0)
            stderr_writer_say(&session->stderr_writer, "warning: %s", end->error->message);
    }
    g_clear_error(&end->error);
    json_decref(end->attempt);
    g_free(end);
}

/* All that may fail, or wait for a file, while signals still end us and no job has started. */
static bool prepare(struct session *session, GError **error)
{
    const char *report = settings_text(session->settings, SETTING_REPORT);
    if (!stderr_writer_start(&session->stderr_writer, error))
        return false;
    plan_attempts(session, report);
    if (!session->record_folder)
        return !report || report_check_path(report, error);
    session->record_worker = worker_new();
    if (!worker_start(session->record_worker, error) || !open_record(session, error))
        return false;
    record_use_worker(session->record, session->record_worker);
    return true;
}

static void finish(struct session *session, struct events *events)
{
    if (session->record && session->results->len > 0) {
        if (!session->die_of)
            session_await(session, events, session->stderr_writer.worker, DURATION_OFF);
        finish_record(session, events);
    }
    if (session_retire(session, events, session->record_worker, DURATION_OFF))
        record_close(session->record);
    session_retire(session, events, g_steal_pointer(&session->stderr_writer.worker), DURATION_OFF);
}

int supervise_command(struct session *session, GError **error)
{
    session->results = result_list_from_json(NULL);
    session->marker = session->site ? g_strdup(session->site->marker) : proctree_new_marker();
    session->time_limit_us = DURATION_OFF;
    bool ready = prepare(session, error);
    session->signal_setup = signal_setup_apply();
    struct events events;
    events_open(&events, &session->signal_setup);
    FILE *capture = session->capture;
    struct worker *capture_worker = worker_new();
    session->capture = capture ? queued_file_open(fileno(capture), capture_worker) : NULL;
    int status = ready ? run_attempts(session, &events, error) : EXIT_OWN_ERROR;
    g_clear_pointer(&session->capture, fclose);
    session->capture = capture;
    session_retire(session, &events, capture_worker, MESSAGES_PATIENCE_US);
    finish(session, &events);
    /* The job may have ended well, but what we owed its owner was cut off. */
    if (status == 0 && session->has_stuck_thread && events.interrupted_by)
        status = EXIT_SIGNAL_BASE + events.interrupted_by;
    events_close(&events);
    g_clear_pointer(&session->marker, g_free);
    g_clear_pointer(&session->results, g_ptr_array_unref);
    if (session->die_of)
        signal_setup_raise(session->die_of);
    return status;
}
