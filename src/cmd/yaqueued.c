/* Starts, runs or stops the queue. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/base/inheritance.h"
#include "src/base/text.h"
#include "src/cloud/config.h"
#include "src/queue/client/cli.h"
#include "src/queue/daemon/service.h"
#include "src/queue/protocol/environment.h"
#include "src/queue/queue_config.h"
#include "src/queue/rental/stored_fleet.h"

#define STILL_RENTED "WARNING: these nodes are still rented, and are returned only while the queue runs: %s"

/* The queue outlives whoever starts it, which may be a job or a pipeline, and must keep nothing of theirs. */
static void leave_starter_behind(void)
{
    inheritance_reset();
    int spare;
    do
        spare = open("/dev/null", O_RDWR);
    while (spare >= 0 && spare <= STDERR_FILENO);
    close(spare);
    g_auto(GStrv) names = g_listenv();
    g_auto(GStrv) kept = environment_outside_job(g_get_environ());
    for (char **name = names; *name; name++)
        if (!g_environ_getenv(kept, *name))
            g_unsetenv(*name);
}

/* A slip in a file must not cost the queue that runs, which may have nodes to return. */
static bool check_configuration(GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) clouds = g_ptr_array_new_with_free_func(cloud_config_free);
    struct queue_config config;
    bool good = queue_config_load(&config, warnings, error) && cloud_config_load(clouds, warnings, error);
    queue_config_clear(&config);
    g_prefix_error(error, "nothing was replaced: ");
    return good;
}

int main(int argc, char **argv)
{
    leave_starter_behind();
    gboolean foreground = FALSE;
    gboolean replace = FALSE;
    gboolean stop = FALSE;
    const GOptionEntry entries[] = {
        {"foreground", 0, 0, G_OPTION_ARG_NONE, &foreground,
         "Stay in the foreground, and log to standard error too", NULL},
        {"replace", 0, 0, G_OPTION_ARG_NONE, &replace, "Take over from a queue that is running", NULL},
        {"stop", 0, 0, G_OPTION_ARG_NONE, &stop, "Stop the queue; running jobs go on", NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) parser = cli_new(
        "yaqueued", NULL,
        "Starts the queue, unless it is running. yasub and the other commands do that by themselves.\n"
        "\n"
        "Example, after an upgrade or a change of configuration:\n"
        "  yaqueued --replace");
    g_option_context_add_main_entries(parser, entries, NULL);
    if (g_option_context_parse(parser, &argc, &argv, &error) && argc > 1)
        error_set(&error, "'%s' is not an option", argv[1]);
    if (!error && stop && (foreground || replace))
        error_set(&error, "--stop goes with no other option");
    if (error)
        return cli_fail(error, EXIT_USAGE);
    if (replace && !check_configuration(&error))
        return cli_fail(error, EXIT_REFUSED);

    g_autoptr(Home) home = home_open(&error);
    if (home && foreground)
        service_run(home, replace, &error);
    else if (home && (!(stop || replace) || service_stop(home, &error)) && !stop)
        service_start(home, &error);
    bool no_queue = stop ? !error : error && !foreground;
    g_autofree char *rented = home && no_queue ? stored_fleet_read_reminder(home) : NULL;
    if (rented && error) {
        /* In one message, since a client that starts the queue passes on only the last. */
        g_autoptr(GError) cause = g_steal_pointer(&error);
        g_set_error(&error, cause->domain, cause->code, "%s. " STILL_RENTED, cause->message, rented);
    } else if (rented) {
        text_complain("yaqueued", STILL_RENTED, rented);
    }
    return error ? cli_fail(error, error->code == EAGAIN ? EXIT_TRY_AGAIN : EXIT_REFUSED) : 0;
}
