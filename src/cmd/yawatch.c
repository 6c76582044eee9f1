#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/base/settings_file.h"
#include "src/base/text.h"
#include "watchdog/modes/modes.h"
#include "watchdog/modes/site.h"
#include "watchdog/probe/output/signature.h"
#include "watchdog/run/supervise.h"

struct request {
    gboolean scan;
    gboolean json;
    gboolean doctor;
    gboolean show_config;
    gboolean version;
    gboolean site;
    char *attach;
    char *job;
    char *snooze;
    char *sweep;
    char *record;
    char *node;
    char *capture;
    int attempt;
};

static const char summary[] =
    "Runs an MPI job. If the job hangs, yawatch says which rank is stuck and why, and ends it.\n"
    "\n"
    "Examples:\n"
    "  yawatch --retries 2 -- mpirun ./solver    Watch a job, and rerun it if it hangs\n"
    "  yawatch --trace on -- mpirun ./solver     Learn who waits for whom in a deadlock\n"
    "  yawatch --job 4711                        Diagnose a Slurm job that is already running\n"
    "  yawatch --snooze 30412 3h                 Give a suspected job three more hours\n"
    "  yawatch --scan slurm-4711.out             Find the cause of a failure in a log";

static const char description[] =
    "Defaults are in brackets. Write a duration D as 90s, 1.5m, 2h, 1:30:00 or off.\n"
    "\n"
    "The exit status is the job's own, unless yawatch has ended the job as hung. Then it is 75,\n"
    "or 70 if a rerun would not help. man yawatch has the details.";

/* We load no locale, and GLib would then print its "[OPTION…]" as "[OPTION?]". */
static void print_help(const char *text)
{
    fputs(text, stdout);
}

static bool parse_arguments(struct request *request, struct settings *settings, int *argc, char ***argv,
                            GError **error)
{
    const GOptionEntry entries[] = {
        {"scan", 0, 0, G_OPTION_ARG_NONE, &request->scan, "Name the cause of the failure in each log file",
         NULL},
        {"attach", 0, 0, G_OPTION_ARG_FILENAME, &request->attach, "Diagnose a running job, without ending it",
         "PID"},
        {"job", 0, 0, G_OPTION_ARG_FILENAME, &request->job, "Diagnose a running Slurm job, on all its nodes",
         "ID"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Print JSON, with --scan, --attach or --job", NULL},
        {"snooze", 0, 0, G_OPTION_ARG_FILENAME, &request->snooze,
         "Give a watched job more time; a duration may follow (1h)", "PID"},
        {"doctor", 0, 0, G_OPTION_ARG_NONE, &request->doctor, "Tell what yawatch can see on this machine",
         NULL},
        {"show-config", 0, 0, G_OPTION_ARG_NONE, &request->show_config,
         "Print each setting, and where it came from", NULL},
        {"capture", 0, 0, G_OPTION_ARG_FILENAME, &request->capture,
         "Write down all that yawatch sees, for a bug report", "FILE"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &request->version, "Print the version", NULL},
        {"record", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &request->record, NULL, NULL},
        {"site", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &request->site, NULL, NULL},
        {"node", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &request->node, NULL, NULL},
        {"attempt", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &request->attempt, NULL, NULL},
        {"sweep", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &request->sweep, NULL, NULL},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[--] COMMAND...");
    g_set_print_handler(print_help);
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, description);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_group(context, settings_option_group(settings));
    g_option_context_set_strict_posix(context, TRUE);
    if (!g_option_context_parse(context, argc, argv, error))
        return false;
    /* The first word of a command ends our options, but the other modes' options may come anywhere. */
    g_option_context_set_strict_posix(context, FALSE);
    bool separated = *argc > 1 && g_str_equal((*argv)[1], "--");
    if ((request->scan || request->snooze) && !separated &&
        !g_option_context_parse(context, argc, argv, error))
        return false;
    *argv += *argc > 1 && g_str_equal((*argv)[1], "--") ? 2 : 1;
    return true;
}

static bool check_request(const struct request *request, char **words, GError **error)
{
    int modes = request->scan + request->doctor + request->show_config + !!request->attach + !!request->job +
                !!request->snooze + !!request->sweep + !!request->node;
    if (modes > 1)
        return error_set(error,
                         "--scan, --attach, --job, --snooze, --doctor and --show-config exclude each other");
    if (request->json && !request->scan && !request->attach && !request->job)
        return error_set(error,
                         "--json goes with --scan, --attach or --job; with a command, use --report FILE");
    if (modes == 0 && !*words)
        return error_set(error, "no command to run; try yawatch --help");
    const char *extra = request->doctor || request->attach || request->job || request->sweep ? *words
                        : request->snooze && *words                                          ? words[1]
                                                                                             : NULL;
    return !extra || error_set(error, "unexpected argument '%s'", extra);
}

static bool parse_pid(const char *flag, const char *text, int *pid, GError **error)
{
    gint64 number;
    if (!g_ascii_string_to_signed(text, 10, 1, G_MAXINT, &number, NULL))
        return error_set(error, "%s: '%s' is not a process id", flag, text);
    *pid = (int)number;
    return true;
}

static int dispatch(const struct request *request, struct session *session, struct settings *settings,
                    GError **error)
{
    int pid = 0;
    if (request->node)
        return serve_node(session, settings, request->node, error);
    if (request->scan)
        return scan_logs(session, session->command, request->json);
    if (request->doctor)
        return doctor_examine(session);
    if (request->show_config)
        return show_config(session);
    if (request->job)
        return diagnose_slurm_job(session, settings, request->job, request->json, error);
    if (request->attach)
        return parse_pid("--attach", request->attach, &pid, error)
                   ? attach_to_job(session, pid, request->json, error)
                   : EXIT_OWN_ERROR;
    return supervise_command(session, error);
}

/* That thread may still use the settings. */
static void leave_if_thread_is_stuck(const struct session *session, int status, const GError *error)
{
    if (!session->has_stuck_thread)
        return;
    if (error)
        text_complain("yawatch", "%s", error->message);
    _exit(status);
}

static int run(struct request *request, int argc, char **argv, GError **error)
{
    g_autoptr(Settings) settings = settings_new();
    if (!parse_arguments(request, settings, &argc, &argv, error))
        return EXIT_OWN_ERROR;
    if (request->version)
        return puts("yawatch " PACKAGE_VERSION) == EOF;
    if (!check_request(request, argv, error))
        return EXIT_OWN_ERROR;
    struct session session = {.settings = settings,
                              .command = argv,
                              .first_attempt = MAX(request->attempt, 1),
                              .record_folder = request->record};
    /* These two must work in an emergency, even with a broken configuration. */
    int pid = 0;
    if (request->snooze)
        return parse_pid("--snooze", request->snooze, &pid, error) ? snooze_job(pid, *argv, error)
                                                                   : EXIT_OWN_ERROR;
    if (request->sweep)
        return sweep_attempt(&session, request->sweep, error);
    if (request->site) {
        int status = site_supervise(&session, settings, error);
        leave_if_thread_is_stuck(&session, status, *error);
        return status;
    }
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) library =
        request->node || settings_file_load(settings, request->scan ? NULL : argv, warnings, error)
            ? signature_load_library(settings->values[SETTING_SIGNATURES].texts, warnings, error)
            : NULL;
    for (unsigned i = 0; i < warnings->len; i++)
        text_complain("yawatch", "warning: %s", (char *)warnings->pdata[i]);
    session.library = library;
    if (library && request->capture && !(session.capture = fopen(request->capture, "we")))
        error_from_errno(error, "--capture: cannot write %s", request->capture);
    int status = *error ? EXIT_OWN_ERROR : dispatch(request, &session, settings, error);
    leave_if_thread_is_stuck(&session, status, *error);
    if (session.capture)
        fclose(session.capture);
    return status;
}

/* By default each thread reserves as much as `ulimit -s`, which Fortran users set to gigabytes, and 64 MiB
 * more for its own heap. */
static void keep_threads_small(void)
{
    enum {
        STACK_SIZE = 2 * 1024 * 1024
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    mallopt(M_ARENA_MAX, 1);
}

int main(int argc, char **argv)
{
    /* A closed standard descriptor would be taken by the first file that we open. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    keep_threads_small();
    struct request request = {0};
    g_autoptr(GError) error = NULL;
    int status = run(&request, argc, argv, &error);
    if (error)
        text_complain("yawatch", "%s", error->message);
    char *texts[] = {request.attach, request.job,     request.snooze, request.sweep,
                     request.record, request.capture, request.node};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    return status;
}
