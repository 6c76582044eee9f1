#include "src/queue/end_summary.h"

#include <inttypes.h>

#include "src/base/text.h"
#include "src/queue/protocol/wire.h"

#define MOST_LINES 50

struct tally {
    int64_t submission;
    GArray *ids; /* of struct range */
    GArray *failed;
    int64_t jobs;
    int64_t by_outcome[VERDICT_COUNT];
    GString *lines;
    int64_t line_count;
};

static bool count_job(const struct job *job, void *context)
{
    struct tally *tally = context;
    if (job->submission != tally->submission)
        return false;
    tally->jobs++;
    tally->by_outcome[job->outcome]++;
    ranges_append(tally->ids, job->id);
    if (job->outcome != VERDICT_COMPLETED)
        ranges_append(tally->failed, job->id);
    if ((job->outcome == VERDICT_COMPLETED && !job->note) || tally->line_count++ >= MOST_LINES)
        return true;
    g_autofree char *note = text_printable(job->note ? job->note : "", -1);
    g_string_append_printf(tally->lines, "\n  job %" PRId64, job->id);
    if (job->array_index >= 0)
        g_string_append_printf(tally->lines, " [%d]", job->array_index);
    bool repeats = g_str_has_prefix(note, verdict_name(job->outcome));
    g_string_append_printf(tally->lines, ": %s%s%s", repeats ? "" : verdict_name(job->outcome),
                           *note && !repeats ? ": " : "", note);
    return true;
}

static char *summarize(const struct tally *tally, const struct job *job, const char *ids, const char *failed)
{
    g_autofree char *label = text_printable(job->label, -1);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Job%s %s (%s)", tally->jobs == 1 ? "" : "s", ids, label);
    const char *separator = ": ";
    for (enum verdict outcome = 0; outcome < VERDICT_COUNT; outcome++) {
        if (!tally->by_outcome[outcome])
            continue;
        g_string_append(text, separator);
        if (tally->jobs > 1)
            g_string_append_printf(text, "%" PRId64 " ", tally->by_outcome[outcome]);
        g_string_append(text, verdict_name(outcome));
        separator = ", ";
    }
    g_string_append(text, tally->lines->str);
    if (tally->line_count > MOST_LINES)
        g_string_append_printf(text, "\n  and %" PRId64 " more; see yastatus -l --failed",
                               tally->line_count - MOST_LINES);
    if (*failed)
        g_string_append_printf(text, "\nTo run %s again: yactl rerun %s", tally->jobs == 1 ? "it" : "those",
                               failed);
    return g_string_free(text, FALSE);
}

static json_t *variables_of(struct store *store, const struct job *job)
{
    g_autoptr(GArray) id_ranges = ranges_new();
    g_autoptr(GArray) failed_ranges = ranges_new();
    g_autoptr(GString) lines = g_string_new(NULL);
    struct tally tally = {job->submission, id_ranges, failed_ranges, .lines = lines};
    store_each_job(store, &(struct store_filter){.ids = {job->submission, RANGES_LARGEST_ID}}, count_job,
                   &tally);
    g_autofree char *ids = ranges_join(id_ranges);
    g_autofree char *failed = ranges_join(failed_ranges);
    g_autofree char *summary = summarize(&tally, job, ids, failed);
    enum verdict verdict = tally.by_outcome[job->outcome] == tally.jobs ? job->outcome : VERDICT_FAILED;
    return json_pack("{ss ss ss ss ss so so}", "YAWATCH_EVENT", "end", "YAWATCH_DRY_RUN", "no",
                     "YAWATCH_JOB_ID", ids, "YAWATCH_FAILED", failed, "YAWATCH_VERDICT",
                     verdict_name(verdict), "YAWATCH_LABEL", json_text(job->label), "YAWATCH_SUMMARY",
                     json_text(summary));
}

void end_summary_note(struct store *store, const struct job *job)
{
    if (job->array_index >= 0 && store_unfinished_of_submission(store, job->submission))
        return;
    g_auto(Spec) spec = {0};
    g_autoptr(GBytes) environment = NULL;
    g_autoptr(GBytes) script = NULL;
    if (!store_get_spec(store, job->submission, &spec) || !spec.on_end ||
        !store_get_inputs(store, job->submission, &environment, &script))
        return;
    g_autofree char *unique = g_uuid_string_random();
    g_autoptr(json_t) description =
        json_pack("{ss sO so si so}", "name", unique, "hook", spec.on_end, "folder",
                  wire_pack_bytes(spec.folder), "umask", spec.umask, "variables", variables_of(store, job));
    store_add_end_hook(store, description, environment);
}
