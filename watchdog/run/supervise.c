#include "watchdog/run/supervise.h"

#include <sys/stat.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/record/rerun.h"
#include "src/record/verdict.h"
#include "watchdog/loop/events.h"
#include "watchdog/probe/proc/family.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/report/report.h"
#include "watchdog/run/allocation.h"
#include "watchdog/run/attempt.h"
#include "watchdog/run/output_backup.h"

#define LEAST_USEFUL_TIME_US (60 * SECOND_US)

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

static void say_outcome(struct session *session, const json_t *attempt, const struct rerun *rerun,
                        int last_number)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_int_t killed = json_integer_value(json_object_get(attempt, "killed"));
    const json_t *survivors = json_object_get(attempt, "survivors");
    const json_t *kept = json_object_get(attempt, "kept");
    if (killed > 0)
        g_string_append_printf(text, "; ended %lld process%s%s", killed, killed == 1 ? "" : "es",
                               json_array_size(json_object_get(attempt, "diagnosis")) ? "" : " of the job");
    else if (rerun->wanted)
        g_string_append_printf(text, "; the job failed (cause: %s)", json_get_text(attempt, "cause"));
    for (size_t i = 0; i < MIN(json_array_size(survivors), 20); i++)
        g_string_append_printf(text, "%s%lld", i ? ", " : "; could not kill pid ",
                               json_integer_value(json_array_get(survivors, i)));
    const json_t *unswept = json_object_get(attempt, "unswept_nodes");
    for (size_t i = 0; i < MIN(json_array_size(unswept), 20); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "; processes may be left on ",
                               json_string_value(json_array_get(unswept, i)));
    if (json_array_size(kept) > 0)
        g_string_append_printf(text, "; its output is kept as %s%s",
                               json_string_value(json_array_get(kept, 0)),
                               json_array_size(kept) > 1 ? " and the like" : "");
    if (rerun->refusal)
        g_string_append_printf(text, "; no rerun: %s", rerun->refusal);
    if (rerun->wanted) {
        bool waits = rerun->delay_us > 0 && !hands_back(session);
        g_autofree char *delay = duration_format(rerun->delay_us);
        g_string_append_printf(text, "; %s attempt %lld of %d%s%s",
                               hands_back(session) ? "handing the job back to Slurm for" : "starting",
                               json_integer_value(json_object_get(attempt, "attempt")) + 1, last_number,
                               waits ? " in " : "", waits ? delay : "");
    }
    bool completed_by_itself = json_integer_value(json_object_get(attempt, "exit_status")) == 0 &&
                               !json_array_size(json_object_get(attempt, "diagnosis"));
    if (text->len > 0 && !(completed_by_itself && json_array_size(survivors) == 0))
        stderr_writer_say(&session->stderr_writer, "%s", text->str + 2);
}

/* Returns the signal that ended the wait, or 0. */
static int back_off(struct session *session, int64_t delay_us)
{
    struct events events;
    events_open(&events, &session->signal_setup);
    int64_t deadline_us = g_get_monotonic_time() + delay_us;
    do
        events_wait(&events, deadline_us);
    while (!events.interrupted_by && g_get_monotonic_time() < deadline_us);
    events_close(&events);
    return events.interrupted_by;
}

/* A rerun of `PROGRAM < INPUT` must read the input again. */
static void rewind_input(struct session *session, off_t start)
{
    struct stat status;
    if (start >= 0)
        lseek(STDIN_FILENO, start, SEEK_SET);
    else if (fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) &&
             json_array_size(session->attempts) == 1)
        stderr_writer_say(&session->stderr_writer,
                          "note: standard input is a pipe, so a rerun gets only what is still unread");
}

static void write_report(struct session *session, bool last)
{
    const char *path = settings_text(session->settings, SETTING_REPORT);
    g_autoptr(GError) error = NULL;
    /* Under the queue, it is the queue that knows all the attempts. */
    if (path && !session->record && !report_write(path, session->attempts, last, &error))
        stderr_writer_say(&session->stderr_writer, "warning: %s", error->message);
}

/* Without a checkpoint, a rerun needs at least the time that the attempt has worked. */
static bool allocation_has_time(const struct session *session, const json_t *attempt, int64_t delay_us)
{
    double worked = json_number_value(json_object_get(attempt, "ended")) -
                    json_number_value(json_object_get(attempt, "started")) -
                    json_number_value(json_object_get(attempt, "quiet"));
    int64_t again_us =
        settings_text(session->settings, SETTING_RESTART) ? 0 : (int64_t)(worked * (double)SECOND_US);
    return allocation_time_left() >= delay_us + again_us + LEAST_USEFUL_TIME_US;
}

static struct rerun decide(const struct session *session, const json_t *attempt)
{
    /* Attempts before a requeue count, whether or not a report has kept them. */
    int unrecorded = (int)json_integer_value(json_object_get(attempt, "attempt")) -
                     (int)json_array_size(session->attempts);
    struct rerun rerun =
        rerun_decide(session->attempts, session->interrupted ? 0 : session->retries - unrecorded);
    if (rerun.wanted && !hands_back(session) && !allocation_has_time(session, attempt, rerun.delay_us))
        return (struct rerun){
            .refusal = "too little of the allocation's time is left; --requeue would ask Slurm for more"};
    return rerun;
}

/* Slurm truncates the job's output file when it starts it again, unless told to append. */
static void hand_back(struct session *session, int number)
{
    enum {
        SIGTERM_PATIENCE_S = 10
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    stderr_writer_flush(&session->stderr_writer);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        g_hash_table_add(outputs, procfile_descriptor(getpid(), fd));
    json_decref(output_backup_copy(session, outputs, number));
    /* The signal that a requeue brings may end scontrol itself, and then we get it too. */
    bool accepted = allocation_requeue(&error);
    if (!back_off(session, (accepted ? SIGTERM_PATIENCE_S : 1) * SECOND_US) && !accepted)
        stderr_writer_say(&session->stderr_writer, "cannot requeue: %s", error->message);
}

static int run_attempts(struct session *session, GError **error)
{
    const char *restart = settings_text(session->settings, SETTING_RESTART);
    char *const restart_command[] = {"/bin/sh", "-c", (char *)restart, NULL};
    off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    for (int number = session->first_attempt;; number++) {
        json_t *attempt =
            attempt_run(session, number, restart && number > 1 ? restart_command : session->command, error);
        if (!attempt)
            return EXIT_OWN_ERROR;
        json_array_append_new(session->attempts, attempt);
        struct rerun rerun = decide(session, attempt);
        say_outcome(session, attempt, &rerun, session->retries + 1);
        write_report(session, !rerun.wanted || hands_back(session));
        if (rerun.wanted && hands_back(session))
            hand_back(session, number);
        if (!rerun.wanted || hands_back(session))
            return (int)json_integer_value(json_object_get(attempt, "exit_status"));
        rewind_input(session, input_start);
        int signal = back_off(session, rerun.delay_us);
        if (signal) {
            write_report(session, true);
            return EXIT_SIGNAL_BASE + signal;
        }
        stderr_writer_flush(&session->stderr_writer);
        /* What a cut-off node still runs of this attempt must not be taken for the next. */
        g_free(session->marker);
        session->marker = family_new_marker();
    }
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
    if (!hands_back(session) && session->retries == 0 &&
        session->settings->values[SETTING_RESTART].layer == LAYER_FLAG)
        stderr_writer_say(&session->stderr_writer, "warning: --restart has no effect without --retries");
    if (!hands_back(session))
        return;
    session->retries = retries->layer == LAYER_DEFAULT ? USUAL_REQUEUES : session->retries;
    session->first_attempt = allocation_restarts() + 1;
    bool earlier = report && session->first_attempt > 1 && g_file_test(report, G_FILE_TEST_IS_REGULAR);
    g_autoptr(json_t) so_far = earlier ? json_load_file(report, 0, NULL) : NULL;
    json_array_extend(session->attempts, json_object_get(so_far, "attempts"));
}

/* The queue takes the end to mean that the output is whole. A full disk may clear, and until it does an
 * unrecorded end would have the job run twice. */
static void finish_record(struct session *session, json_t *attempt)
{
    enum {
        TRIES = 600
    };
    g_autoptr(GError) error = NULL;
    for (int tries = 0; tries < TRIES && !record_finish(session->record, attempt, tries ? NULL : &error);
         tries++)
        if (back_off(session, SECOND_US))
            break;
    if (error)
        stderr_writer_say(&session->stderr_writer, "warning: %s", error->message);
}

int supervise_command(struct session *session, GError **error)
{
    const char *report = settings_text(session->settings, SETTING_REPORT);
    g_autoptr(json_t) attempts = json_array();
    session->attempts = attempts;
    session->signal_setup = signal_setup_apply();
    session->marker = family_new_marker();
    plan_attempts(session, report);
    bool ready =
        session->record_folder ? open_record(session, error) : !report || report_check_path(report, error);
    int status = ready ? run_attempts(session, error) : EXIT_OWN_ERROR;
    g_clear_pointer(&session->marker, g_free);
    if (!session->die_of)
        stderr_writer_flush(&session->stderr_writer);
    if (session->record && json_array_size(attempts) > 0)
        finish_record(session, json_array_get(attempts, 0));
    record_close(session->record);
    if (session->die_of)
        signal_setup_raise(session->die_of);
    stderr_writer_flush(&session->stderr_writer);
    return status;
}
