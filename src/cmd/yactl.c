/* Holds, releases, reorders, reruns and purges jobs. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/submit/revision.h"
#include "src/queue/protocol/spec.h"

static const char *const actions[] = {"hold", "release", "priority", "rerun", "purge", NULL};

static const char summary[] =
    "Changes jobs of the queue.\n"
    "\n"
    "Example:\n"
    "  yactl rerun --failed 12-20\n"
    "\n"
    "Actions:\n"
    "  hold       Keep waiting jobs from starting\n"
    "  release    Let them start again\n"
    "  priority   Give waiting jobs the priority of --to\n"
    "  rerun      Queue finished jobs again; new options of yasub may follow after --\n"
    "  purge      Forget finished jobs; their output files stay";

struct details {
    char *priority;
    char *age;
    gboolean failed;
    gboolean new_script;
};

static bool add_details(json_t *request, const char *action, const struct details *details, GError **error)
{
    gint64 priority = 0;
    int64_t age_us = 0;
    if ((details->priority != NULL) != (strcmp(action, "priority") == 0))
        return error_set(error, "%s",
                         details->priority
                             ? "--to goes only with priority"
                             : "give the priority with --to, as in: yactl priority --to 5 ID...");
    if ((details->age && strcmp(action, "purge") != 0) ||
        ((details->failed || details->new_script) && strcmp(action, "rerun") != 0))
        return error_set(error, "--older-than goes with purge, and --failed and --new-script with rerun");
    if (details->priority && !g_ascii_string_to_signed(details->priority, 10, -SPEC_LARGEST_PRIORITY,
                                                       SPEC_LARGEST_PRIORITY, &priority, NULL))
        return error_set(error, "--to: '%s' is not a whole number from -%d to %d", details->priority,
                         SPEC_LARGEST_PRIORITY, SPEC_LARGEST_PRIORITY);
    if (details->age && !duration_parse_age(details->age, &age_us, error)) {
        g_prefix_error(error, "--older-than: ");
        return false;
    }
    json_object_set_new(request, "priority", json_integer(priority));
    json_object_set_new(request, "older_than", json_integer(age_us));
    json_object_set_new(request, "new_script", json_boolean(details->new_script));
    json_object_set_new(request, "failed", json_boolean(details->failed));
    return true;
}

/* Gives the action. */
static const char *parse(int argc, char **argv, json_t *request, GError **error)
{
    struct details details = {0};
    const GOptionEntry entries[] = {
        {"to", 0, 0, G_OPTION_ARG_STRING, &details.priority, "For priority: jobs with a higher N start first",
         "N"},
        {"failed", 0, 0, G_OPTION_ARG_NONE, &details.failed,
         "For rerun: take only the jobs that did not complete", NULL},
        {"new-script", 0, 0, G_OPTION_ARG_NONE, &details.new_script, "For rerun: use the script as it is now",
         NULL},
        {"older-than", 0, 0, G_OPTION_ARG_STRING, &details.age,
         "For purge: take only the jobs that ended over D ago", "D"},
        {0},
    };
    g_autoptr(GOptionContext) parser = cli_new("yactl", "ACTION ID...", summary);
    g_option_context_add_main_entries(parser, entries, NULL);
    bool parsed = cli_parse_targets(parser, &argc, &argv, request, error);
    if (parsed && (argc < 2 || !g_strv_contains(actions, argv[1])))
        parsed = error_set(error, "the action is one of hold, release, priority, rerun and purge");
    if (parsed && details.age)
        json_object_set_new(request, "all", json_true());
    parsed = parsed && add_details(request, argv[1], &details, error) &&
             cli_require_targets(request, argv + 2, error);
    g_free(details.priority);
    g_free(details.age);
    return parsed ? argv[1] : NULL;
}

/* Takes yasub's options off the end. Ids may follow a "--" too, and never start with a dash. */
static char **split_off_options(int *argc, char **argv)
{
    for (int i = 1; i + 1 < *argc; i++) {
        if (strcmp(argv[i], "--") == 0 && *argv[i + 1] == '-') {
            *argc = i;
            argv[i] = NULL;
            return &argv[i + 1];
        }
    }
    static char *none[] = {NULL};
    return none;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) request = json_object();
    char **options = split_off_options(&argc, argv);
    const char *action = parse(argc, argv, request, &error);
    bool reruns = g_strcmp0(action, "rerun") == 0;
    if (!action || (*options && !reruns && !error_set(&error, "options after -- go only with rerun")))
        return cli_fail(error, EXIT_USAGE);
    if (reruns &&
        !revision_apply(request, json_is_true(json_object_get(request, "new_script")), options, &error))
        return cli_fail(error, EXIT_REFUSED);
    int64_t changed;
    int status = cli_change(action, request, &changed);
    if (status == 0 || changed > 0)
        printf("%s: %" PRId64 " job%s\n", action, changed, changed == 1 ? "" : "s");
    return cli_finish(status);
}
