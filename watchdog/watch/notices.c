#include "watchdog/watch/notices.h"

#include <unistd.h>

#include "src/base/duration.h"
#include "watchdog/report/diagnosis.h"
#include "watchdog/report/wording.h"
#include "watchdog/watch/tracing.h"
#include "watchdog/watch/watch_json.h"

static void record_warning(const struct session *session, const char *message)
{
    g_autoptr(json_t) details = json_pack("{so}", "text", json_text(message));
    if (session->record)
        record_append(session->record, "warning", details, NULL);
}

void notices_warn(struct session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    stderr_writer_say(&session->stderr_writer, "warning: %s", message);
    record_warning(session, message);
}

/* Returns the evidence. yastatus -v shows the places while there is still time to look. */
static json_t *note_places(struct watch *watch)
{
    json_t *evidence = watch_json_with_stacks(watch, watch->events);
    watch_set_places(watch, watch_json_places(evidence));
    return evidence;
}

/* A job that is spared although its main threads stand still may be hung all the same, so its owner sees what
 * we see.
 */
static void warn_of_sparing(struct session *session, struct watch *watch)
{
    const struct ruling *ruling = &watch->ruling;
    g_autofree char *still = duration_format(ruling->still_us);
    g_autofree char *left = duration_format(ruling->due_in_us);
    g_autofree char *remedy =
        ruling->window == WINDOW_NEVER
            ? g_strdup("that counts as work. If it is none, --progress with --silence would end the job")
            : g_strdup_printf("waiting up to %s more (--%s)",
                              ruling->due_in_us < DURATION_OFF ? left : "any time",
                              rules_window_name(ruling->window));
    notices_warn(session, "no progress%s for %s, but %s; %s",
                 ruling->window == WINDOW_NEVER ? " in the main threads" : "", still,
                 rules_reason_text(ruling->reason), remedy);
    /* Slurm's log is no place for a user's stacks. */
    if (session->site)
        return;
    g_autoptr(json_t) evidence = note_places(watch);
    g_autoptr(json_t) lines = diagnosis_lines("", evidence);
    /* There is no verdict, and so no cause. */
    json_array_set_new(lines, 0, json_string("the job now:"));
    stderr_writer_say_lines(&session->stderr_writer, lines);
}

void notices_say_why_untraced(struct session *session, struct watch *watch, bool at_end)
{
    if (!watch->is_traced || watch->said_why_untraced)
        return;
    const char *problem = tracing_problem(watch, at_end);
    problem = problem ? problem : head_untraced_because(watch->head);
    watch->said_why_untraced = problem != NULL;
    if (problem)
        notices_warn(session, "the job is not traced: %s", problem);
}

static char *aside_of_last_sign(const struct watch *watch)
{
    g_autofree char *sign = wording_last_sign(&watch->ruling, watch->summary->now_us);
    return sign ? g_strdup_printf(" (%s)", sign) : g_strdup("");
}

char *notices_last_warning(const struct session *session, const struct watch *watch, bool sparing)
{
    const struct ruling *ruling = &watch->ruling;
    if (!(ruling->notices & NOTICE_HALFWAY) || ruling->verdict != VERDICT_NONE || sparing)
        return NULL;
    g_autofree char *finding = wording_finding(ruling);
    g_autofree char *left = duration_format(ruling->due_in_us);
    g_autofree char *aside = aside_of_last_sign(watch);
    /* Many sites let nobody log in to a node. */
    const char *job = session->site ? g_getenv("SLURM_JOB_ID") : NULL;
    const char *node = g_getenv("SLURMD_NODENAME");
    g_autofree char *snooze =
        job && node ? g_strdup_printf("srun --jobid %s --overlap -N1 -n1 -w %s yawatch --snooze %d", job,
                                      node, getpid())
                    : g_strdup_printf("yawatch --snooze %d (on %s)", getpid(), g_get_host_name());
    return g_strdup_printf("%s%s; the job will be ended in %s. For more time: %s", finding, aside, left,
                           snooze);
}

void notices_give(struct session *session, struct watch *watch, bool sparing)
{
    for (char *warning; (warning = scanner_take_warning(watch->scanner)); g_free(warning))
        notices_warn(session, "%s", warning);
    g_autofree char *about_a_node = head_take_warning(watch->head);
    if (about_a_node)
        notices_warn(session, "%s", about_a_node);
    watch->judge.warned_of_nodes |= about_a_node != NULL;
    notices_say_why_untraced(session, watch, false);
    const struct ruling *ruling = &watch->ruling;
    if (!ruling->notices)
        return;
    g_autofree char *quiet = duration_format(ruling->quiet_us);
    g_autofree char *silent = duration_format(ruling->silent_us);
    g_autofree char *unseen = watch_json_unseen(watch);
    g_autofree char *aside = aside_of_last_sign(watch);
    g_autofree char *last_warning = notices_last_warning(session, watch, sparing);
    if ((ruling->notices & NOTICE_RECOVERED) && (!session->site || session->stderr_writer.owner_was_told)) {
        stderr_writer_tell(&session->stderr_writer, "the job has recovered, and is making progress again");
        session->stderr_writer.owner_was_told = false;
    }
    if (last_warning) {
        stderr_writer_tell(&session->stderr_writer, "warning: %s", last_warning);
        record_warning(session, last_warning);
    }
    if (ruling->notices & NOTICE_SPARED)
        warn_of_sparing(session, watch);
    else if ((ruling->notices & NOTICE_HALFWAY) && ruling->verdict == VERDICT_NONE && session->record &&
             ruling->still_us)
        json_decref(note_places(watch));
    if (ruling->notices & NOTICE_UNSEEN)
        notices_warn(session,
                     "no progress seen for %s, but the job is left alone: %s. See yawatch --doctor%s", quiet,
                     unseen,
                     ruling->unseen == REASON_UNSEEN_BREAKPOINT || ruling->unseen == REASON_UNSEEN_CALLS
                         ? ", and side-effects.md for the threads that ptrace leaves out"
                         : "");
    if (ruling->notices & NOTICE_SILENT)
        notices_warn(session, "the job has printed %s for %s, but seems to be working%s",
                     ruling->counts_progress_lines ? "no --progress line" : "nothing", silent, aside);
}

void notices_publish(const struct session *session, struct watch *watch, json_t *header, bool ending,
                     bool sparing)
{
    if (!session->record)
        return;
    const struct ruling *ruling = &watch->ruling;
    bool pending = ruling->pending != VERDICT_NONE && !sparing;
    g_autoptr(json_t) status = watch_json_now(watch);
    g_autoptr(json_t) more = json_pack(
        "{si so ss so so so}", "pid", getpid(), "updated", json_seconds(g_get_real_time()), "phase",
        ending            ? "ending"
        : ruling->suspect ? "suspect"
                          : "running",
        "reap_in", pending ? json_seconds(ruling->due_in_us) : json_null(), "pending",
        json_text(pending ? verdict_name(ruling->pending) : NULL), "tail", scanner_tail(watch->scanner));
    json_object_update(status, header);
    json_object_update(status, more);
    /* A full disk costs the queue its view, not the job its supervisor. */
    record_publish(session->record, status, NULL);
}
