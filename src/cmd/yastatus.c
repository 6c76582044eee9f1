/* Shows the queue's jobs, or waits for them. */
#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/status/phrase.h"
#include "src/queue/client/status/status.h"

static const struct mode {
    const char *name;
    char letter;
    int (*run)(json_t *selection);
    const char *help;
} modes[] = {
    {"long", 'l', status_table, "Print a table that says why each job waits or has ended"},
    {"view", 'v', status_detail, "Show each job's attempts, ranks, errors and last output"},
    {"info", 'i', status_info, "Print task_id=, status=, label= and ip=, with tabs between them"},
    {"json", 0, status_json, "Print everything as JSON, for scripts"},
    {"outcome", 0, status_outcome, "Print one word for each job, such as running or completed"},
    {"wait", 0, status_wait, "Wait for the jobs, and exit with 0 only if all have completed"},
    {"watch", 0, status_watch, "Show a live view, with each rank's CPU use"},
    {"follow", 'f', status_follow, "Print one job's output as it comes"},
};

struct choices {
    GPtrArray *ids;
    char *label;
    char *age;
    gboolean failed;
    gboolean convergence;
    gboolean chosen[G_N_ELEMENTS(modes)];
};

static gboolean on_jobs(G_GNUC_UNUSED const char *flag, const char *ids, void *choices,
                        G_GNUC_UNUSED GError **error)
{
    if (ids)
        g_ptr_array_add(((struct choices *)choices)->ids, g_strdup(ids));
    return TRUE;
}

static bool parse(int argc, char **argv, struct choices *choices, GError **error)
{
    GOptionEntry entries[G_N_ELEMENTS(modes) + 6] = {
        {"jobs", 'j', G_OPTION_FLAG_IN_MAIN | G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK,
         (void *)on_jobs, "Show only these jobs, as in 7 9 12-20", "ID..."},
        {"label", 'J', G_OPTION_FLAG_IN_MAIN, G_OPTION_ARG_FILENAME, &choices->label,
         "Show only the jobs with this label", "TEXT"},
        {"failed", 0, G_OPTION_FLAG_IN_MAIN, G_OPTION_ARG_NONE, &choices->failed,
         "Show only the jobs that failed or hung", NULL},
        {"since", 0, G_OPTION_FLAG_IN_MAIN, G_OPTION_ARG_STRING, &choices->age,
         "Leave out those that ended over D ago, as in 12h", "D"},
        {"convergence", 'o', G_OPTION_FLAG_IN_MAIN, G_OPTION_ARG_NONE, &choices->convergence,
         "With -v, show how far CRYSTAL has converged", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++)
        entries[i + 5] = (GOptionEntry){modes[i].name,
                                        modes[i].letter,
                                        G_OPTION_FLAG_IN_MAIN,
                                        G_OPTION_ARG_NONE,
                                        &choices->chosen[i],
                                        modes[i].help,
                                        NULL};
    g_autoptr(GOptionContext) parser =
        cli_new("yastatus", NULL,
                "Shows the queue's jobs. Without options, it lists those that are unfinished.\n"
                "\n"
                "Examples:\n"
                "  yastatus -l --since 12h    What happened last night\n"
                "  yastatus -v -j 7           What job 7 is doing");
    GOptionGroup *group = g_option_group_new("view", "Views:", "Show the views alone", choices, NULL);
    g_option_group_add_entries(group, entries);
    g_option_context_add_group(parser, group);
    if (!g_option_context_parse(parser, &argc, &argv, error))
        return false;
    for (int i = 1; i < argc; i++)
        g_ptr_array_add(choices->ids, g_strdup(argv[i]));
    g_ptr_array_add(choices->ids, NULL);
    return true;
}

static bool add_filters(json_t *selection, const struct choices *choices, const struct mode *mode,
                        GError **error)
{
    int64_t age_us = 0;
    bool lists =
        !mode || (mode->run != status_wait && mode->run != status_watch && mode->run != status_follow);
    if (!lists && (choices->failed || choices->age))
        return error_set(error, "--failed and --since do not go with --%s", mode->name);
    if (choices->age && !duration_parse_age(choices->age, &age_us, error)) {
        g_prefix_error(error, "--since: ");
        return false;
    }
    if (choices->age)
        json_object_set_new(selection, "since", json_real(phrase_now() - duration_seconds(age_us)));
    if (choices->failed)
        json_object_set_new(selection, "failed", json_true());
    return true;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(json_t) selection = json_object();
    struct choices choices = {.ids = ids};
    bool parsed = parse(argc, argv, &choices, &error) &&
                  cli_select(selection, (char **)ids->pdata, choices.label, &error);
    g_free(choices.label);
    const struct mode *mode = NULL;
    for (size_t i = 0; parsed && i < G_N_ELEMENTS(modes); i++) {
        if (choices.chosen[i] && mode)
            parsed = error_set(&error, "--%s and --%s do not go together", mode->name, modes[i].name);
        mode = choices.chosen[i] ? &modes[i] : mode;
    }
    parsed = parsed && add_filters(selection, &choices, mode, &error);
    g_free(choices.age);
    if (!parsed)
        return cli_fail(error, EXIT_USAGE);
    if (choices.convergence && mode && mode->run == status_detail)
        return cli_finish(status_convergence(selection));
    return cli_finish(mode ? mode->run(selection) : status_lines(selection));
}
