#include "watchdog/run/dry_run.h"

#include "src/base/duration.h"
#include "src/base/settings_file.h"
#include "src/base/site_file.h"
#include "watchdog/allocation/allocation.h"
#include "watchdog/watch/notices.h"

#define MOST_SPARED 1000
#define SITE_PATIENCE_US (10 * SECOND_US)
/* A launcher that someone ends prints and moves for a moment, which is no recovery. */
#define LAST_MOVES_US (3 * SECOND_US)

struct site_query {
    struct worker *worker;
    const struct settings *settings;
    char *const *command;
    bool under_site;
    bool pauses;
    GError *error;
};

struct dry_run dry_run_start(const struct settings *settings)
{
    return (struct dry_run){.site_pauses = settings->values[SETTING_DRY_RUN].number != 0,
                            .spared = g_array_new(FALSE, FALSE, sizeof(struct spared_verdict))};
}

void dry_run_clear(struct dry_run *dry_run)
{
    g_array_unref(dry_run->spared);
    result_free(dry_run->last_hang);
}

static bool user_asks(const struct settings *settings)
{
    const struct setting_value *value = &settings->values[SETTING_DRY_RUN];
    return value->layer >= LAYER_USER && value->number;
}

bool dry_run_is_on(const struct dry_run *dry_run, const struct settings *settings)
{
    return user_asks(settings) || dry_run->site_pauses;
}

static void read_site(void *data)
{
    struct site_query *query = data;
    query->pauses = query->under_site
                        ? site_file_spares(&query->error)
                        : settings_file_site_pauses(query->settings, query->command, &query->error);
}

bool dry_run_spares(struct dry_run *dry_run, struct session *session, struct events *events,
                    enum verdict verdict)
{
    if (user_asks(session->settings))
        return true;
    bool is_late = dry_run->query != NULL;
    if (!is_late) {
        dry_run->query = g_new(struct site_query, 1);
        *dry_run->query = (struct site_query){
            worker_new(), session->settings, session->command, session->site != NULL, false, NULL};
        worker_push(dry_run->query->worker, read_site, dry_run->query);
    }
    bool answered = session_retire(session, events, dry_run->query->worker, is_late ? 0 : SITE_PATIENCE_US);
    /* The user's own limit holds unless the site is known to have paused it. */
    if (!answered && verdict == VERDICT_TIME_LIMIT)
        return dry_run->site_pauses && !dry_run->site_unreadable;
    g_autofree struct site_query *query = answered ? g_steal_pointer(&dry_run->query) : NULL;
    g_autoptr(GError) error = query ? query->error : NULL;
    if ((error || !query) && !dry_run->site_unreadable)
        notices_warn(session, "%s; nothing is ended until the site's file can be read",
                     error ? error->message : "the file system does not answer");
    dry_run->site_unreadable = error || !query;
    dry_run->site_pauses = !query || query->pauses;
    return dry_run->site_pauses;
}

void dry_run_note_spared(struct dry_run *dry_run, struct result *result)
{
    struct spared_verdict spared = {result->verdict, result->cause, result->ended_us, result->quiet_us, 0};
    dry_run->verdict = result->verdict;
    /* The last is the one that may never end. */
    g_array_set_size(dry_run->spared, MIN(dry_run->spared->len, MOST_SPARED - 1));
    g_array_append_val(dry_run->spared, spared);
    if (verdict_is_hang(result->verdict)) {
        result_free(dry_run->last_hang);
        dry_run->last_hang = result;
    } else {
        result_free(result);
    }
}

void dry_run_note_recovery(struct dry_run *dry_run)
{
    for (unsigned i = 0; i < dry_run->spared->len; i++) {
        struct spared_verdict *spared = &g_array_index(dry_run->spared, struct spared_verdict, i);
        if (!spared->recovered_us)
            spared->recovered_us = g_get_real_time();
    }
    dry_run->verdict = VERDICT_NONE;
}

/* By the attempt's end the ranks are gone, and with them all that they showed. */
static void restore_evidence(struct result *result, const struct result *hang)
{
    static const char *const keys[] = {"ranks",  "ranks_left_out", "suspects", "script", "last_progress",
                                       "excuse", "reason",         "window",   "finding"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(result->details, keys[i], json_object_get(hang->details, keys[i]));
    for (unsigned i = 0; i < hang->diagnosis->len; i++)
        g_ptr_array_add(result->diagnosis, g_strdup(hang->diagnosis->pdata[i]));
    g_free(result->place);
    result->place = g_strdup(hang->place);
}

void dry_run_conclude(struct dry_run *dry_run, struct result *result, int64_t interrupted_us)
{
    g_array_append_vals(result->spared, dry_run->spared->data, dry_run->spared->len);
    bool ended_from_outside =
        interrupted_us || result->verdict == VERDICT_CANCELLED || result->verdict == VERDICT_FAILED;
    if (!ended_from_outside || !dry_run->last_hang || result->diagnosis->len > 0)
        return;
    /* Before its SIGTERM, Slurm writes to the job's output and sends a SIGCONT, which launchers answer. */
    bool moved_first = interrupted_us ? allocation_exists() : result->verdict == VERDICT_FAILED;
    int64_t dying_us =
        (interrupted_us ? interrupted_us : result->ended_us) - (moved_first ? LAST_MOVES_US : 0);
    const struct spared_verdict *standing = NULL;
    for (unsigned i = 0; i < result->spared->len; i++) {
        struct spared_verdict *spared = &g_array_index(result->spared, struct spared_verdict, i);
        if (spared->recovered_us > dying_us)
            spared->recovered_us = 0;
        if (!standing && !spared->recovered_us && verdict_is_hang(spared->verdict))
            standing = spared;
    }
    if (standing) {
        restore_evidence(result, dry_run->last_hang);
        result->quiet_us = standing->quiet_us + MAX(result->ended_us - standing->time_us, 0);
    }
}
