#include "watchdog/run/shared_report.h"

#include <sys/stat.h>

#include "src/base/disk.h"
#include "src/base/duration.h"
#include "src/base/error.h"
#include "watchdog/allocation/allocation.h"
#include "watchdog/report/report.h"
#include "watchdog/run/reporter.h"

/* It is not worth holding the job's nodes for. */
#define PATIENCE_US (5 * SECOND_US)
#define MOST_WAITING 4

struct shared_report {
    struct worker *worker;
    char *folder;
    char *path;
    bool makes_folder;
    unsigned first_attempt;
    GError *error; /* of the last write; the worker's while it is busy */
};

struct draft {
    struct shared_report *report;
    char *text;
};

struct shared_report *shared_report_new(const struct session *session)
{
    const char *folder = settings_text(session->settings, SETTING_REPORTS);
    if (!folder)
        return NULL;
    /* Nobody can take a name first that nobody can guess. */
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *id = allocation_id();
    struct shared_report *report = g_new(struct shared_report, 1);
    *report = (struct shared_report){
        .worker = worker_new(),
        .folder = g_strdup(folder),
        .path = g_strdup_printf("%s/%.40s%s%s.json", folder, id ? g_strcanon(id, G_CSET_DIGITS "_", '_') : "",
                                id ? "-" : "", unique),
        /* A site's folder would become the first user's alone. */
        .makes_folder = !session->site && session->settings->values[SETTING_REPORTS].layer >= LAYER_USER,
        .first_attempt = session->results->len};
    return report;
}

static bool check_folder(const struct shared_report *report, GError **error)
{
    struct stat status;
    if ((report->makes_folder && g_mkdir_with_parents(report->folder, 0700) != 0) ||
        stat(report->folder, &status) != 0)
        return error_from_errno(error, "cannot write to %s", report->folder);
    return !(status.st_mode & S_IWOTH) || (status.st_mode & S_ISVTX) ||
           error_set(error, "anyone could replace the reports in %s; it needs chmod +t", report->folder);
}

static void store(void *data)
{
    g_autofree struct draft *draft = data;
    g_autofree char *text = draft->text;
    struct shared_report *report = draft->report;
    g_clear_error(&report->error);
    if (check_folder(report, &report->error))
        disk_replace_privately(report->path, text, &report->error);
}

/* A yawatch of the job's own has the folder too, unless it is named in a [site] section. */
static bool is_reported_by_inner(const struct session *session, const struct result *running)
{
    return session->site && session->site->has_yielded &&
           session->settings->values[SETTING_REPORTS].layer < LAYER_USER &&
           !reporter_has_evidence(session->results) && !(running && result_standing_hang(running));
}

static void begin(struct shared_report *report, const struct session *session, const struct result *running)
{
    if (is_reported_by_inner(session, running))
        return;
    json_t *attempts = json_array();
    for (unsigned i = report->first_attempt; i < session->results->len; i++)
        json_array_append_new(attempts, result_to_json(session->results->pdata[i]));
    if (running)
        json_array_append_new(attempts, result_to_json(running));
    g_autoptr(json_t) whole =
        json_pack("{si so so}", "format", REPORT_FORMAT, "job", allocation_describe(), "attempts", attempts);
    if (json_array_size(attempts) == 0)
        return;
    struct draft *draft = g_new(struct draft, 1);
    *draft = (struct draft){report, json_dumps(whole, JSON_COMPACT | JSON_NUMBERS)};
    worker_push(report->worker, store, draft);
}

void shared_report_update(struct shared_report *report, const struct session *session,
                          const struct result *running)
{
    if (report && worker_backlog(report->worker) < MOST_WAITING)
        begin(report, session, running);
}

void shared_report_finish(struct shared_report *report, struct session *session, struct events *events)
{
    if (!report)
        return;
    begin(report, session, NULL);
    if (!session_retire(session, events, report->worker, PATIENCE_US)) {
        stderr_writer_say(&session->stderr_writer, "warning: gave up waiting to write %s", report->path);
        return;
    }
    if (report->error)
        stderr_writer_say(&session->stderr_writer, "warning: --reports: %s", report->error->message);
    else if (session->site && reporter_has_evidence(session->results))
        reporter_announce(session, report->path);
    g_clear_error(&report->error);
    g_free(report->folder);
    g_free(report->path);
    g_free(report);
}
