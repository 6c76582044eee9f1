/* What the record and Slurm's last word make of an attempt. The record's lock is another host's, and counts
 * for nothing here. */
#include "src/backends/slurm/slurm.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "src/backends/slurm/slurm_shared.h"
#include "src/backends/starter.h"
#include "src/base/duration.h"
#include "src/base/error.h"

/* How long the record and Slurm may lag behind each other: NFS caches, and epilogs take their time. */
#define LAG_S 90
/* How long a cancellation waits for a Slurm that does not answer. */
#define CANCEL_PATIENCE_S 300

static json_t *job_id(const struct attempt *attempt)
{
    g_autofree char *id = starter_read_link(attempt->folder, SLURM_JOB_LINK);
    return id && g_ascii_isdigit(*id) ? json_integer(g_ascii_strtoll(id, NULL, 10)) : json_null();
}

/* Where and when the supervisor started; both null while it has not. */
static void add_start(const struct attempt *attempt, json_t *entry)
{
    g_autoptr(json_t) start = record_read_start(attempt->folder);
    json_t *time = json_object_get(start, "time");
    json_object_set_new(entry, "host", json_text(json_get_text(start, "host")));
    json_object_set(entry, "started", time ? time : json_null());
}

static char *describe_end(const char *state)
{
    if (strcmp(state, SLURM_UNSUBMITTED) == 0)
        return g_strdup("its submission did not reach Slurm");
    if (strcmp(state, SLURM_FORGOTTEN) == 0)
        return g_strdup("it recorded no end, and Slurm no longer knows it");
    return g_strdup_printf("Slurm ended it as %s", state);
}

static json_t *explain_unrecorded_end(const struct attempt *attempt, const char *state)
{
    g_autoptr(json_t) start = record_read_start(attempt->folder);
    g_autofree char *why = describe_end(state);
    json_t *result = !start && strcmp(state, "FAILED") == 0
                         ? starter_explain(attempt)
                         : backend_result(attempt, slurm_verdict(state), why);
    add_start(attempt, result);
    return result;
}

/* To the supervisor, Slurm's time limit and a preemption are a SIGTERM like any other; or a plain failure,
 * when the job's own SIGTERM came first. Gives false while Slurm may yet tell which it was. */
static bool settle_recorded_end(const struct attempt *attempt, const char *state, json_t *result)
{
    enum verdict recorded = verdict_from_name(json_get_text(result, "verdict"));
    if ((recorded != VERDICT_CANCELLED && recorded != VERDICT_FAILED) || slurm_cancel_age(attempt) >= 0)
        return true;
    enum verdict verdict = slurm_verdict(state);
    if (verdict == VERDICT_NONE)
        return duration_seconds(g_get_real_time()) - json_number_value(json_object_get(result, "ended")) >
               LAG_S;
    static const char *const not_slurms_doing[] = {"COMPLETED", "FAILED", SLURM_FORGOTTEN, NULL};
    bool own_fault = recorded == VERDICT_FAILED && strcmp(state, "OUT_OF_MEMORY") == 0;
    if (!own_fault && !g_strv_contains(not_slurms_doing, state)) {
        g_autofree char *why = describe_end(state);
        json_object_set_new(result, "verdict", json_string(verdict_name(verdict)));
        json_array_insert_new(json_object_get(result, "diagnosis"), 0, json_text(why));
    }
    return true;
}

/* The result of a starter that is gone without having run sbatch, or was refused by it; or NULL. */
static json_t *explain_no_submission(const struct attempt *attempt)
{
    g_autofree char *failure = starter_failure(attempt->folder);
    g_autofree char *access_file = g_build_filename(attempt->folder, SLURM_ACCESS_FILE, NULL);
    if (!failure && (access(access_file, F_OK) == 0 || errno != ENOENT))
        return NULL;
    json_t *result = starter_explain(attempt);
    add_start(attempt, result);
    return result;
}

enum record_state slurm_check(const struct attempt *attempt, json_t **result, GError **error)
{
    enum starter_state starter = starter_check(attempt->folder);
    if (starter == STARTER_NONE)
        return RECORD_UNSTARTED;
    /* First Slurm: only if the job was over before the record was read is a missing end final. */
    g_autoptr(json_t) finding = slurm_read_finding(attempt);
    const char *state = json_get_text(finding, "state");
    g_autoptr(json_t) end = NULL;
    if (record_check(attempt->folder, &end, NULL) == RECORD_ENDED && end) {
        if (!settle_recorded_end(attempt, state, end))
            return RECORD_ALIVE;
    } else if (slurm_verdict(state) != VERDICT_NONE) {
        if (strcmp(state, "COMPLETED") == 0 && slurm_finding_age(finding) < LAG_S)
            return RECORD_ALIVE;
        end = explain_unrecorded_end(attempt, state);
    } else if (starter == STARTER_GONE) {
        end = explain_no_submission(attempt);
    }
    if (end) {
        json_object_set_new(end, "slurm_job", job_id(attempt));
        *result = g_steal_pointer(&end);
        return RECORD_ENDED;
    }
    if (!json_get_text(finding, "trouble"))
        return RECORD_ALIVE;
    error_set(error, "its state in Slurm is unknown: %s", json_get_text(finding, "trouble"));
    return slurm_cancel_age(attempt) > CANCEL_PATIENCE_S ? RECORD_UNKNOWN : RECORD_ALIVE;
}

bool slurm_cancel(const struct attempt *attempt, GError **error)
{
    g_autofree char *time = g_strdup_printf("%" PRId64, g_get_real_time());
    return starter_cancel(attempt, error) &&
           (starter_make_link(attempt->folder, SLURM_CANCEL_LINK, time) || errno == EEXIST ||
            error_from_errno(error, "cannot write in %s", attempt->folder));
}

void slurm_describe(const struct attempt *attempt, json_t *entry)
{
    g_autoptr(json_t) finding = slurm_read_finding(attempt);
    const char *state = json_get_text(finding, "state");
    const char *reason = json_get_text(finding, "reason");
    json_object_set_new(entry, "slurm_job", job_id(attempt));
    add_start(attempt, entry);
    bool started = json_get_text(entry, "host") != NULL;
    bool nothing_to_tell =
        started && (!state || strcmp(state, "RUNNING") == 0 || strcmp(state, "PENDING") == 0);
    if (nothing_to_tell || json_get_text(entry, "reason"))
        return;
    g_autofree char *words =
        state ? g_strdup_printf("Slurm: %s", reason ? reason : state) : g_strdup("handed to Slurm");
    json_object_set_new(entry, "reason", json_text(words));
}
