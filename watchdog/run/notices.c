#include "watchdog/run/notices.h"

#include <unistd.h>

#include "src/base/duration.h"
#include "watchdog/report/wording.h"
#include "watchdog/run/watch_json.h"

void notices_warn(struct session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    stderr_writer_say(&session->stderr_writer, "warning: %s", message);
    g_autoptr(json_t) details = json_pack("{so}", "text", json_text(message));
    if (session->record)
        record_append(session->record, "warning", details, NULL);
}

void notices_give(struct session *session, const struct watch *watch, bool sparing)
{
    for (char *warning; (warning = scanner_take_warning(watch->scanner)); g_free(warning))
        notices_warn(session, "%s", warning);
    g_autofree char *about_a_node = head_take_warning(watch->head);
    if (about_a_node)
        notices_warn(session, "%s", about_a_node);
    const struct ruling *ruling = &watch->ruling;
    if (!ruling->notices)
        return;
    g_autofree char *finding = wording_finding(ruling);
    g_autofree char *left = duration_format(ruling->due_in_us);
    g_autofree char *quiet = duration_format(ruling->quiet_us);
    g_autofree char *silent = duration_format(ruling->silent_us);
    g_autofree char *unseen = watch_json_unseen(watch);
    if (ruling->notices & NOTICE_RECOVERED)
        stderr_writer_say(&session->stderr_writer, "the job has recovered, and is making progress again");
    if ((ruling->notices & NOTICE_HALFWAY) && ruling->verdict == VERDICT_NONE && !sparing)
        notices_warn(session, "%s; the job will be ended in %s. For more time: yawatch --snooze %d (on %s)",
                     finding, left, getpid(), g_get_host_name());
    if (ruling->notices & NOTICE_EXCUSED)
        notices_warn(session, "no progress for %s, but %s; waiting up to %s more (--slow)", quiet,
                     wording_excuse(ruling->excuse), ruling->due_in_us < DURATION_OFF ? left : "any time");
    if (ruling->notices & NOTICE_DEFERRED)
        notices_warn(session,
                     "no progress seen for %s, but ranks keep waking; waiting until all their MPI calls have "
                     "been watched, or up to --slow",
                     quiet);
    if (ruling->notices & NOTICE_UNSEEN)
        notices_warn(session, "no progress seen for %s, but the job is left alone: %s. See yawatch --doctor",
                     quiet, unseen);
    if (ruling->notices & NOTICE_SILENT)
        notices_warn(session, "the job has printed nothing for %s, but seems to be working", silent);
}

void notices_publish(const struct session *session, const struct watch *watch, json_t *header, bool ending,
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
