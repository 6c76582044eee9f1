#include "src/base/settings_file.h"

#include <errno.h>
#include <string.h>

#include "src/base/error.h"
#include "src/base/ini.h"
#include "src/base/paths.h"

#define PROFILE_PREFIX "profile."

struct loader {
    struct settings *settings;
    char *const *command;
    GPtrArray *warnings;
    bool profile_found;
};

enum setting settings_file_setting(const char *key)
{
    g_autofree char *name = g_strdelimit(g_strdup(key), "_ ", '-');
    enum setting setting = 0;
    while (setting < SETTING_COUNT && strcmp(settings_name(setting), name) != 0)
        setting++;
    return setting;
}

static bool is_quoted(const char *text)
{
    size_t length = strlen(text);
    return length >= 2 && strchr("\"'", *text) && text[length - 1] == *text;
}

char *settings_file_bare_value(const char *text)
{
    char *bare = g_strstrip(g_strndup(text, strcspn(text, "#;")));
    if (is_quoted(bare)) {
        bare[strlen(bare) - 1] = ' ';
        *bare = ' ';
        g_strstrip(bare);
    }
    return bare;
}

/* Signature files lie beside the configuration that names them; other paths are the job's. */
static char *resolve(const struct ini *ini, enum setting setting, const char *text)
{
    if (settings_is_duration(setting))
        return settings_file_bare_value(text);
    if (setting == SETTING_REPORTS && g_str_has_prefix(text, "~/"))
        return g_build_filename(g_get_home_dir(), text + 2, NULL);
    if (setting != SETTING_SIGNATURES || !*text || g_path_is_absolute(text))
        return g_strdup(text);
    if (g_str_has_prefix(text, "~/"))
        return g_build_filename(g_get_home_dir(), text + 2, NULL);
    g_autofree char *folder = g_path_get_dirname(ini->path);
    return g_build_filename(folder, text, NULL);
}

static bool apply_entry(struct settings *settings, const struct ini *ini, const struct ini_section *section,
                        const struct ini_entry *entry, enum setting_layer layer, GError **error)
{
    enum setting setting = settings_file_setting(entry->key);
    if (setting == SETTING_COUNT)
        return true;
    g_autofree char *value = ini_expand(ini, section, entry, error);
    if (!value)
        return false;
    g_auto(GStrv) lines = g_strsplit(value, "\n", settings_is_list(setting) ? 0 : 1);
    for (unsigned i = 0; i == 0 || lines[i]; i++) {
        g_autofree char *origin = g_strdup_printf("%s:%d", ini->path, ini_line(entry, i));
        g_autofree char *text = resolve(ini, setting, lines[i] ? g_strchug(lines[i]) : "");
        if (!settings_set(settings, setting, text, layer, origin, error)) {
            g_prefix_error(error, "%s: %s: ", origin, entry->key);
            return false;
        }
        if (!lines[i])
            break;
    }
    return true;
}

bool settings_file_apply_section(struct settings *settings, const struct ini *ini,
                                 const struct ini_section *section, enum setting_layer layer, GError **error)
{
    for (unsigned i = 0; i < section->entries->len; i++)
        if (!apply_entry(settings, ini, section, section->entries->pdata[i], layer, error))
            return false;
    return true;
}

static bool is_referenced(const struct ini *ini, const char *key)
{
    g_autofree char *reference = g_strdup_printf("%%(%s)s", key);
    for (unsigned i = 0; i <= ini->sections->len; i++) {
        const struct ini_section *section = i < ini->sections->len ? ini->sections->pdata[i] : ini->defaults;
        for (unsigned k = 0; k < section->entries->len; k++)
            if (strcasestr(((struct ini_entry *)section->entries->pdata[k])->value, reference))
                return true;
    }
    return false;
}

static void warn_of_slips(struct loader *loader, const struct ini *ini, const struct ini_section *section,
                          bool profile)
{
    enum {
        MOST_WARNINGS = 20
    };
    for (unsigned i = 0; i < section->entries->len && loader->warnings->len < MOST_WARNINGS; i++) {
        const struct ini_entry *entry = section->entries->pdata[i];
        bool known = settings_file_setting(entry->key) != SETTING_COUNT ||
                     (profile && strcmp(entry->key, "match") == 0);
        enum setting setting = settings_file_setting(entry->key);
        if (setting != SETTING_COUNT && settings_is_list(setting) &&
            (strstr(entry->value, " # ") || strstr(entry->value, " ; ")))
            g_ptr_array_add(
                loader->warnings,
                g_strdup_printf(
                    "%s:%d: %s: what follows # or ; is part of the value; a comment needs a line of its own",
                    ini->path, ini_line(entry, 0), entry->key));
        if (setting != SETTING_COUNT && settings_is_list(setting) && is_quoted(entry->value))
            g_ptr_array_add(loader->warnings, g_strdup_printf("%s:%d: %s: the quotes are part of the value",
                                                              ini->path, ini_line(entry, 0), entry->key));
        if (!known && !is_referenced(ini, entry->key))
            g_ptr_array_add(loader->warnings, g_strdup_printf("%s:%d: unknown key '%s' is ignored", ini->path,
                                                              ini_line(entry, 0), entry->key));
    }
}

/* Words inside an argument count too, so that `sh -c 'mpirun pw.x'` finds pw.x. */
static bool command_names(char *const *command, const char *patterns)
{
    g_auto(GStrv) globs = g_strsplit_set(patterns, " \t\n,", 0);
    for (; command && *command; command++) {
        g_auto(GStrv) words = g_strsplit_set(*command, " \t\n;&|<>()'\"", 0);
        for (char **word = words; *word; word++) {
            const char *slash = strrchr(*word, '/');
            g_autofree char *program = g_ascii_strdown(slash ? slash + 1 : *word, -1);
            for (char **glob = globs; *program && *glob; glob++)
                if (g_pattern_match_simple(strrchr(*glob, '/') ? strrchr(*glob, '/') + 1 : *glob, program))
                    return true;
        }
    }
    return false;
}

static bool profile_fits(const struct loader *loader, const struct ini_section *section, const char *name)
{
    const char *chosen = settings_text(loader->settings, SETTING_PROFILE);
    if (chosen)
        return g_ascii_strcasecmp(chosen, name) == 0;
    const struct ini_entry *match = g_hash_table_lookup(section->by_key, "match");
    g_autofree char *patterns = g_ascii_strdown(match ? match->value : name, -1);
    return command_names(loader->command, patterns);
}

bool settings_file_is_site_section(const char *name)
{
    return g_str_has_prefix(name, "site") && !g_ascii_isalnum(name[strlen("site")]);
}

static bool apply_general_sections(struct loader *loader, const struct ini *ini, enum setting_layer layer,
                                   GError **error)
{
    warn_of_slips(loader, ini, ini->defaults, false);
    if (!settings_file_apply_section(loader->settings, ini, ini->defaults, layer, error))
        return false;
    for (unsigned i = 0; i < ini->sections->len; i++) {
        const struct ini_section *section = ini->sections->pdata[i];
        g_autofree char *name = g_strstrip(g_ascii_strdown(section->name, -1));
        if (strcmp(name, "yawatch") == 0 || strcmp(name, "default") == 0) {
            warn_of_slips(loader, ini, section, false);
            if (!settings_file_apply_section(loader->settings, ini, section, layer, error))
                return false;
        } else if (strcmp(name, "queue") != 0 && !g_str_has_prefix(name, "cloud.") &&
                   !g_str_has_prefix(name, PROFILE_PREFIX) &&
                   !(layer == LAYER_SITE && settings_file_is_site_section(name))) {
            g_ptr_array_add(loader->warnings, g_strdup_printf("%s:%d: unknown section [%s] is ignored",
                                                              ini->path, section->line, section->name));
        }
    }
    return true;
}

/* The first profile that fits is used. The others are still checked, so that a mistake shows today. */
static bool apply_profiles(struct loader *loader, const struct ini *ini, enum setting_layer layer,
                           GError **error)
{
    bool used = false;
    for (unsigned i = 0; i < ini->sections->len; i++) {
        const struct ini_section *section = ini->sections->pdata[i];
        g_autofree char *name = g_strstrip(g_ascii_strdown(section->name, -1));
        if (!g_str_has_prefix(name, PROFILE_PREFIX))
            continue;
        warn_of_slips(loader, ini, section, true);
        bool fits = !used && profile_fits(loader, section, name + strlen(PROFILE_PREFIX));
        g_autoptr(Settings) scratch = fits ? NULL : settings_new();
        if (!settings_file_apply_section(fits ? loader->settings : scratch, ini, section, layer, error))
            return false;
        used |= fits;
    }
    loader->profile_found |= used;
    return true;
}

static bool read_if_present(const char *path, bool required, struct ini **ini, GError **error)
{
    g_autoptr(GError) failure = NULL;
    *ini = ini_read(path, &failure);
    if (*ini || (!required && (failure->code == ENOENT || failure->code == ENOTDIR)))
        return true;
    /* A home folder that we may not enter, as after su, holds nothing of ours. */
    if (!required && failure->code == EACCES && !g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool settings_file_load(struct settings *settings, char *const *command, GPtrArray *warnings, GError **error)
{
    struct loader loader = {settings, command, warnings, false};
    g_autofree char *site_path = paths_site_config();
    g_autofree char *user_path = paths_user_config();
    g_autoptr(Ini) site = NULL;
    g_autoptr(Ini) user = NULL;
    bool named = g_strcmp0(user_path, g_getenv("YAWATCH_CONFIG")) == 0;
    if (!read_if_present(site_path, false, &site, error) ||
        !read_if_present(user_path, named, &user, error) ||
        (site && !apply_general_sections(&loader, site, LAYER_SITE, error)) ||
        (user && !apply_general_sections(&loader, user, LAYER_USER, error)) ||
        (site && !apply_profiles(&loader, site, LAYER_SITE_PROFILE, error)) ||
        (user && !apply_profiles(&loader, user, LAYER_USER_PROFILE, error)))
        return false;
    const char *chosen = settings_text(settings, SETTING_PROFILE);
    if (chosen && !loader.profile_found)
        return error_set(error, "no [" PROFILE_PREFIX "%s] in %s or %s", chosen, user_path, site_path);
    return true;
}

bool settings_file_load_site(struct settings *settings, char *const *command, struct ini **ini,
                             GPtrArray *warnings, GError **error)
{
    struct loader loader = {settings, command, warnings, false};
    g_autofree char *path = paths_site_config();
    return read_if_present(path, false, ini, error) &&
           (!*ini || (apply_general_sections(&loader, *ini, LAYER_SITE, error) &&
                      apply_profiles(&loader, *ini, LAYER_SITE_PROFILE, error)));
}

bool settings_file_site_pauses(const struct settings *settings, char *const *command, GError **error)
{
    g_autoptr(Settings) fresh = settings_new();
    const char *profile = settings_text(settings, SETTING_PROFILE);
    settings_set(fresh, SETTING_PROFILE, profile ? profile : "", LAYER_FLAG, "flag", NULL);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Ini) site = NULL;
    return !settings_file_load_site(fresh, command, &site, warnings, error) ||
           fresh->values[SETTING_DRY_RUN].number != 0;
}
