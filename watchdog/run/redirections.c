#include "watchdog/run/redirections.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>

#define LONGEST_SCRIPT (1024 * 1024)
#define MOST_SCRIPTS 4
/* Only a name that is written out. What a variable holds is not known here. */
#define TARGET "(?:(?<!>)>(?![>&(])\\|?|\\btee\\h)\\h*[\"']?([^\\s;&|<>()\"'$`]+)(?![^\\s;&|<>()\"'])"

static void add_targets(const GRegex *regex, const char *text, int64_t since_us, GHashTable *paths)
{
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        struct stat status;
        bool has_changed = stat(name, &status) == 0 && S_ISREG(status.st_mode) &&
                           status.st_mtime >= since_us / G_USEC_PER_SEC - 1;
        /* As /proc spells the files that were seen open, so that none is copied twice. */
        char *path = has_changed && !g_str_has_prefix(name, "/dev/") ? realpath(name, NULL) : NULL;
        if (path)
            g_hash_table_add(paths, path);
    }
}

void redirections_find(char *const *command, int64_t since_us, GHashTable *paths)
{
    g_autoptr(GRegex) regex = g_regex_new(TARGET, G_REGEX_RAW, 0, NULL);
    for (int i = 0; command[i]; i++) {
        struct stat status;
        g_autofree char *script = NULL;
        add_targets(regex, command[i], since_us, paths);
        if (i < MOST_SCRIPTS && stat(command[i], &status) == 0 && S_ISREG(status.st_mode) &&
            status.st_size <= LONGEST_SCRIPT && g_file_get_contents(command[i], &script, NULL, NULL))
            add_targets(regex, script, since_us, paths);
    }
}
