#include "watchdog/modes/modes.h"

#include <string.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/paths.h"
#include "src/base/settings_file.h"
#include "src/base/text.h"

static void show_file(const char *whose, char *path)
{
    g_autofree char *printable = text_printable(path, -1);
    printf("# %s file: %s%s\n", whose, printable, access(path, F_OK) == 0 ? "" : " (absent)");
    g_free(path);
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
    return 0;
}
