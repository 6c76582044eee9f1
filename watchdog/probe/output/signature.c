#include "watchdog/probe/output/signature.h"

#include <string.h>

#include "src/base/error.h"
#include "src/base/ini.h"
#include "src/base/paths.h"
#include "src/base/regex.h"
#include "src/base/words.h"

#define MOST_SIGNATURES 10000
#define DEFAULT_WEIGHT 50
#define MOST_FOLLOWING_LINES 60

struct loader {
    GPtrArray *library;
    GHashTable *by_name;
    GPtrArray *warnings;
    bool shipped; /* our tests have compiled these patterns, so that waits until a line needs one */
};

static void signature_free(void *pointer)
{
    struct signature *signature = pointer;
    g_free(signature->name);
    g_free(signature->advice);
    g_free(signature->withdraws);
    g_ptr_array_unref(signature->patterns);
    g_ptr_array_unref(signature->headings);
    g_free(signature);
}

static bool parse_number(const char *text, int least, int most, int *number, GError **error)
{
    gint64 value;
    if (!g_ascii_string_to_signed(text, 10, least, most, &value, NULL))
        return error_set(error, "'%s' is not a whole number from %d to %d", text, least, most);
    *number = (int)value;
    return true;
}

static bool check_pattern(const char *pattern, GError **error)
{
    struct regex *regex = regex_compile(pattern, error);
    bool usable =
        regex && (regex_match(regex, "", 0) != REGEX_MATCH ||
                  error_set(error, "'%s' matches an empty line, and so perhaps every line", pattern));
    regex_free(regex);
    return usable;
}

static bool set_patterns(GPtrArray *patterns, const char *value, bool check, unsigned *line_of_value,
                         GError **error)
{
    g_auto(GStrv) lines = g_strsplit(value, "\n", 0);
    g_ptr_array_set_size(patterns, 0);
    for (unsigned i = 0; lines[i]; i++) {
        *line_of_value = i;
        if (*lines[i] && check && !check_pattern(lines[i], error))
            return false;
        if (*lines[i])
            g_ptr_array_add(patterns, g_strdup(lines[i]));
    }
    return true;
}

static bool set_key(struct loader *loader, const struct ini *ini, struct signature *signature,
                    const struct ini_entry *entry, unsigned *line_of_value, GError **error)
{
    const char *key = entry->key;
    const char *value = entry->value;
    if (strcmp(key, "pattern") == 0)
        return set_patterns(signature->patterns, value, !loader->shipped, line_of_value, error);
    if (strcmp(key, "heading") == 0)
        return set_patterns(signature->headings, value, !loader->shipped, line_of_value, error);
    if (strcmp(key, "cause") == 0)
        return (signature->cause = verdict_cause_from_name(value)) != CAUSE_COUNT ||
               error_set(error, "'%s' is not one of transport, application, setup and none", value);
    if (strcmp(key, "weight") == 0)
        return parse_number(value, 1, 100, &signature->weight, error);
    if (strcmp(key, "follows") == 0)
        return parse_number(value, 0, MOST_FOLLOWING_LINES, &signature->follows, error);
    if (strcmp(key, "doubtful") == 0)
        return ini_parse_boolean(value, &signature->doubtful, error);
    if (strcmp(key, "enabled") == 0)
        return ini_parse_boolean(value, &signature->enabled, error);
    if (strcmp(key, "advice") == 0) {
        g_free(signature->advice);
        signature->advice = g_strdelimit(g_strdup(value), "\n", ' ');
    } else if (strcmp(key, "withdraws") == 0) {
        if (*value && !g_hash_table_contains(loader->by_name, value))
            return error_set(error, "no signature before this one is named '%s'", value);
        g_free(signature->withdraws);
        signature->withdraws = *value ? g_strdup(value) : NULL;
    } else {
        g_ptr_array_add(loader->warnings, g_strdup_printf("%s:%d: unknown key '%s' is ignored", ini->path,
                                                          ini_line(entry, 0), key));
    }
    return true;
}

static bool set_keys(struct loader *loader, const struct ini *ini, struct signature *signature,
                     const struct ini_section *section, GError **error)
{
    for (unsigned i = 0; i < section->entries->len; i++) {
        const struct ini_entry *entry = section->entries->pdata[i];
        unsigned line_of_value = 0;
        if (!set_key(loader, ini, signature, entry, &line_of_value, error)) {
            g_prefix_error(error, "%s:%d: %s: ", ini->path, ini_line(entry, line_of_value), entry->key);
            return false;
        }
    }
    return true;
}

static bool load_section(struct loader *loader, const struct ini *ini, const struct ini_section *section,
                         GError **error)
{
    g_autofree char *name = g_strstrip(g_ascii_strdown(section->name, -1));
    struct signature *signature = g_hash_table_lookup(loader->by_name, name);
    if (!signature) {
        if (loader->library->len == MOST_SIGNATURES)
            return error_set(error, "%s:%d: more than %d signatures", ini->path, section->line,
                             MOST_SIGNATURES);
        signature = g_new(struct signature, 1);
        *signature = (struct signature){.name = g_steal_pointer(&name),
                                        .cause = CAUSE_COUNT,
                                        .weight = DEFAULT_WEIGHT,
                                        .enabled = true,
                                        .patterns = g_ptr_array_new_with_free_func(g_free),
                                        .headings = g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(loader->library, signature);
        g_hash_table_insert(loader->by_name, signature->name, signature);
    }
    if (!set_keys(loader, ini, signature, ini->defaults, error) ||
        !set_keys(loader, ini, signature, section, error))
        return false;
    bool matches_nothing = signature->patterns->len + signature->headings->len == 0;
    if (matches_nothing || signature->cause == CAUSE_COUNT)
        return error_set(error, "%s:%d: [%s] is a new signature, so it needs a %s", ini->path, section->line,
                         section->name, matches_nothing ? "pattern" : "cause");
    return true;
}

static bool load_file(struct loader *loader, const char *path, GError **error)
{
    g_autoptr(Ini) ini = ini_read(path, error);
    for (unsigned i = 0; ini && i < ini->sections->len; i++)
        if (!load_section(loader, ini, ini->sections->pdata[i], error))
            return false;
    return ini != NULL;
}

static bool load_path(struct loader *loader, const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return load_file(loader, path, error);
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_suffix(name, ".conf"))
            g_ptr_array_add(files, g_build_filename(path, name, NULL));
    g_ptr_array_sort(files, words_compare);
    for (unsigned i = 0; i < files->len; i++)
        if (!load_file(loader, files->pdata[i], error))
            return false;
    return folder != NULL;
}

/* A signatures.d folder beside a configuration file needs no setting. */
static bool load_beside(struct loader *loader, const char *config, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(config);
    g_autofree char *folder = g_build_filename(parent, "signatures.d", NULL);
    return !g_file_test(folder, G_FILE_TEST_IS_DIR) || load_path(loader, folder, error);
}

GPtrArray *signature_load_library(const GPtrArray *extra_files, GPtrArray *warnings, GError **error)
{
    g_autoptr(GPtrArray) library = g_ptr_array_new_with_free_func(signature_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    struct loader loader = {library, by_name, warnings, true};
    g_autofree char *shipped = paths_data("signatures");
    g_autofree char *site = paths_site_config();
    g_autofree char *user = paths_user_config();
    if (!load_path(&loader, shipped, error))
        return NULL;
    loader.shipped = false;
    if (!load_beside(&loader, site, error) || !load_beside(&loader, user, error))
        return NULL;
    for (unsigned i = 0; i < extra_files->len; i++)
        if (!load_path(&loader, extra_files->pdata[i], error))
            return NULL;
    return g_steal_pointer(&library);
}
