#include "src/report/history/survey.h"

#include <errno.h>
#include <string.h>

#include "src/queue/client/status/phrase.h"
#include "src/queue/protocol/wire.h"
#include "src/record/result.h"
#include "src/report/input/folder.h"
#include "src/report/input/plausible.h"
#include "src/report/input/source.h"

/* An ordinary user cannot open the reports of others in a site's folder. */
#define MOST_FORBIDDEN_NAMED 10

static void add_if_chosen(const json_t *job, void *context)
{
    struct survey *survey = context;
    const json_t *attempts = json_object_get(job, "attempts");
    const json_t *facts = json_object_get(job, "job");
    bool named = !survey->name || g_strcmp0(json_get_text(job, "label"), survey->name) == 0 ||
                 g_strcmp0(source_name(job), survey->name) == 0 ||
                 g_strcmp0(json_get_text(facts, "name"), survey->name) == 0;
    survey->saw_scheduled_job |= facts != NULL;
    if (!named ||
        wire_number(json_array_get(attempts, json_array_size(attempts) - 1), "ended") < survey->since)
        return;
    g_autoptr(GPtrArray) results = result_list_from_json(attempts);
    history_add(survey->history, job, results);
    summary_add(survey->summary, job, results);
}

bool survey_queue(struct survey *survey, GError **error)
{
    g_autoptr(json_t) all = json_object();
    return source_each_job(all, add_if_chosen, survey, error);
}

static void visit_file(const json_t *job, const GError *fault, void *context)
{
    struct survey *survey = context;
    if (job) {
        add_if_chosen(job, survey);
        return;
    }
    survey->passed_over++;
    if (fault->code != EACCES || ++survey->forbidden <= MOST_FORBIDDEN_NAMED)
        survey->warn(fault->message);
}

static bool add_named_report(struct survey *survey, const char *path, GError **error)
{
    g_autoptr(json_t) job = source_read_report(path, error);
    if (job && (!json_object_get(job, "job") || plausible_job(job, phrase_now(), error))) {
        add_if_chosen(job, survey);
        return true;
    }
    if (job)
        g_prefix_error(error, "%s: ", path);
    survey->passed_over++;
    return false;
}

void survey_paths(struct survey *survey, char *const *paths)
{
    for (; *paths; paths++) {
        g_autoptr(GError) error = NULL;
        DIR *folder = strcmp(*paths, "-") == 0 ? NULL : opendir(*paths);
        if (folder ? !folder_each_report(folder, *paths, survey->since, visit_file, survey, &error)
                   : !add_named_report(survey, *paths, &error)) {
            survey->warn(error->message);
            survey->failed = true;
        }
        if (folder)
            closedir(folder);
    }
    if (survey->forbidden > MOST_FORBIDDEN_NAMED) {
        g_autofree char *message =
            g_strdup_printf("cannot read %" G_GINT64_FORMAT " more files: %s",
                            survey->forbidden - MOST_FORBIDDEN_NAMED, g_strerror(EACCES));
        survey->warn(message);
    }
}
