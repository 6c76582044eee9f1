#include "watchdog/run/reporter.h"

#include <stdatomic.h>
#include <string.h>

#include "src/base/duration.h"
#include "watchdog/report/report.h"
#include "watchdog/report/report_folder.h"

#define BEFORE_RERUN_US SECOND_US
#define TELL_OF_DELAY_US (10 * SECOND_US)

struct reporter {
    struct worker *worker;
    char *path; /* NULL until the first report */
    bool in_folder;
    bool announced;
    atomic_bool is_stream;
    GError *error; /* of the last write; the worker's while it is busy */
};

struct draft {
    struct reporter *reporter;
    char *text;
    bool last;
    bool durable;
};

struct reporter *reporter_new(void)
{
    struct reporter *reporter = g_new0(struct reporter, 1);
    reporter->worker = worker_new();
    return reporter;
}

static void store(void *data)
{
    g_autofree struct draft *draft = data;
    g_autofree char *text = draft->text;
    struct reporter *reporter = draft->reporter;
    g_clear_error(&reporter->error);
    reporter->is_stream = report_is_stream(reporter->path);
    if (reporter->in_folder && !report_folder_make(reporter->path, &reporter->error))
        return;
    report_store(reporter->path, text, draft->last, draft->durable, &reporter->error);
    if (reporter->in_folder)
        report_folder_prune(reporter->path);
}

bool reporter_has_evidence(const GPtrArray *results)
{
    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        if (verdict_is_hang(result->verdict) || result->verdict == VERDICT_LOST ||
            result->verdict == VERDICT_TIME_LIMIT || result_standing_hang(result))
            return true;
    }
    return false;
}

/* Returns whether there is a report to write. Under the queue, it is the queue that knows all the attempts.
 */
static bool begin(struct reporter *reporter, const struct session *session, bool last)
{
    const char *chosen = settings_text(session->settings, SETTING_REPORT);
    bool stays_out_of_home = session->site && (settings_text(session->settings, SETTING_REPORTS) ||
                                               session->stderr_writer.owner == OWNER_HEARS_NOTHING);
    if (session->record || stays_out_of_home || session->results->len == 0 ||
        (!chosen && !reporter_has_evidence(session->results)))
        return false;
    if (!reporter->path) {
        reporter->in_folder = !chosen;
        reporter->path = chosen ? g_strdup(chosen) : report_folder_new_path();
    }
    g_autoptr(json_t) attempts = result_list_to_json(session->results);
    /* A sync may take longer than is left. */
    bool hurried = session->interrupted || g_get_monotonic_time() >= session->time_limit_us;
    struct draft *draft = g_new(struct draft, 1);
    *draft = (struct draft){reporter, report_text(attempts), last, chosen && !hurried};
    worker_push(reporter->worker, store, draft);
    return true;
}

void reporter_announce(struct session *session, const char *path)
{
    bool is_plain = !path[strspn(path, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/._-")];
    g_autofree char *word = is_plain ? g_strdup(path) : g_shell_quote(path);
    stderr_writer_tell(&session->stderr_writer, "a report is kept; to draw it: yareport %s", word);
}

static void tell_outcome(struct reporter *reporter, struct session *session)
{
    if (reporter->error) {
        stderr_writer_say(&session->stderr_writer, "warning: %s%s",
                          reporter->in_folder ? "no report is kept: " : "", reporter->error->message);
    } else if (reporter->in_folder && !reporter->announced) {
        reporter_announce(session, reporter->path);
        reporter->announced = true;
    }
}

void reporter_write(struct reporter *reporter, struct session *session, struct events *events)
{
    if (worker_is_idle(reporter->worker) && begin(reporter, session, false) &&
        session_await(session, events, reporter->worker, BEFORE_RERUN_US))
        tell_outcome(reporter, session);
}

void reporter_finish(struct reporter *reporter, struct session *session, struct events *events)
{
    bool wanted = begin(reporter, session, true);
    int64_t start_us = g_get_monotonic_time();
    /* Nobody has asked for one in the folder, so that is not worth holding the job's nodes for. */
    bool goes_on = !session_await(session, events, reporter->worker, TELL_OF_DELAY_US) &&
                   !reporter->in_folder && g_get_monotonic_time() - start_us >= TELL_OF_DELAY_US;
    if (goes_on)
        stderr_writer_say(&session->stderr_writer, "warning: still waiting to write %s, up to --slow",
                          reporter->path);
    /* After a signal each wait is short, and a disk that is merely busy deserves a second one. */
    bool waits_again = goes_on || (session->interrupted && !reporter->is_stream);
    if (!session_retire(session, events, reporter->worker,
                        waits_again ? session->settings->values[SETTING_SLOW].number : 0)) {
        stderr_writer_say(&session->stderr_writer, "warning: gave up waiting to write %s", reporter->path);
        return;
    }
    if (wanted)
        tell_outcome(reporter, session);
    g_clear_error(&reporter->error);
    g_free(reporter->path);
    g_free(reporter);
}
