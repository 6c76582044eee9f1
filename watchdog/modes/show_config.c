#include "watchdog/modes/modes.h"

#include <string.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/paths.h"
#include "src/base/settings_file.h"
#include "src/base/site_file.h"
#include "src/base/text.h"

static void show_file(const char *whose, char *path)
{
    g_autofree char *printable = text_printable(path, -1);
    printf("# %s file: %s%s\n", whose, printable, access(path, F_OK) == 0 ? "" : " (absent)");
    g_free(path);
}

/* Returns the exit status. */
static int show_site_mode(void)
{
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    struct site_policy policy;
    if (!site_file_load(settings, &policy, warnings, &error)) {
        text_complain("yawatch", "%s; no batch job is watched", error->message);
        return EXIT_OWN_ERROR;
    }
    if (policy.is_stated)
        printf("# The site's mode for your batch jobs: %s%s\n", site_file_mode_name(policy.mode),
               policy.mode == SITE_DRY_RUN && policy.is_quiet ? ", quiet" : "");
    return 0;
}

int show_config(const struct session *session)
{
    show_file("site", paths_site_config());
    show_file("user", paths_user_config());
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const struct setting_value *value = &session->settings->values[setting];
        g_autofree char *origin = text_printable(value->origin, -1);
        g_autofree char *unset =
            setting == SETTING_NAP ? duration_format(settings_nap(session->settings)) : g_strdup("");
        for (unsigned i = 0; i < MAX(value->texts->len, 1); i++) {
            g_autofree char *text = text_printable(value->texts->len ? value->texts->pdata[i] : unset, -1);
            printf("%-13s = %-24s (%s)\n", settings_name(setting), text, origin);
        }
    }
    if (!session->settings->values[SETTING_DRY_RUN].number &&
        settings_file_site_pauses(session->settings, session->command, NULL))
        puts("# The site's dry-run pauses all kills, whatever is set above.");
    return show_site_mode();
}
