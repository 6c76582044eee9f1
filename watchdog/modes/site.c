/* `yawatch --site KEEPER MARKER SCRIPT`: the supervisor that Slurm's plugin starts above a batch script. Its
 * standard error leads to Slurm's log. If it fails or ends early, the job runs on unwatched. */

#include "watchdog/modes/site.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/base/site_file.h"
#include "src/base/text.h"
#include "watchdog/probe/output/signature.h"
#include "watchdog/run/supervise.h"

static bool take_descriptors(GError **error)
{
    for (int fd = SITE_KEEPER_SOCKET; fd <= SITE_TASK_SOCKET; fd++)
        if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0)
            return error_set(error, "--site: only Slurm's plugin starts this");
    return true;
}

/* Only the plugin's config= sets the variable here. */
static bool check_named_file(GError **error)
{
    const char *path = g_getenv("YAWATCH_SITE_CONFIG");
    return !path || access(path, F_OK) == 0 || error_from_errno(error, "config=%s", path);
}

static void apply_users_options(struct settings *settings, struct site_policy *policy, GPtrArray *complaints)
{
    const char *options = g_getenv("YAWATCH_OPTIONS");
    if (options)
        site_file_apply_options(settings, policy, options, complaints);
    /* A job whose owner was not warned from its start is not ended, whatever the site says later. */
    if (policy->mode != SITE_KILL)
        settings_set(settings, SETTING_DRY_RUN, "yes", LAYER_FLAG, "site", NULL);
}

int site_supervise(struct session *session, struct settings *settings, GError **error)
{
    char *const *words = session->command;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) complaints = g_ptr_array_new_with_free_func(g_free);
    struct site_policy policy;
    if (g_strv_length((char **)words) != 3) {
        error_set(error, "--site: only Slurm's plugin starts this");
        return EXIT_OWN_ERROR;
    }
    if (!take_descriptors(error) || !check_named_file(error) ||
        !site_file_load(settings, &policy, warnings, error))
        return EXIT_OWN_ERROR;
    bool is_quiet = policy.is_quiet && policy.mode != SITE_KILL;
    apply_users_options(settings, &policy, complaints);
    if (policy.mode == SITE_OFF)
        return 0;
    g_autoptr(GPtrArray) library =
        signature_load_library(settings->values[SETTING_SIGNATURES].texts, warnings, error);
    for (unsigned i = 0; i < warnings->len; i++)
        text_complain("yawatch", "warning: %s", (char *)warnings->pdata[i]);
    if (!library)
        return EXIT_OWN_ERROR;
    for (unsigned i = 0; !is_quiet && i < complaints->len; i++) {
        g_autofree char *text = text_printable(complaints->pdata[i], -1);
        dprintf(SITE_JOB_STDERR, "yawatch: warning: %s\n", text);
    }
    struct site site = {.keeper = (pid_t)strtol(words[0], NULL, 10), .marker = words[1]};
    session->site = &site;
    session->library = library;
    session->command = words + 2;
    session->stderr_writer.owner = is_quiet ? OWNER_HEARS_NOTHING : OWNER_HEARS_APART;
    supervise_command(session, error);
    session->site = NULL;
    /* That thread may still use it. */
    if (session->has_stuck_thread)
        g_ptr_array_ref(library);
    return *error ? EXIT_OWN_ERROR : 0;
}
