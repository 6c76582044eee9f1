#include "src/queue/client/submit/staging.h"

#include <string.h>

#include "src/backends/names.h"
#include "src/base/error.h"
#include "src/base/ini.h"
#include "src/base/paths.h"
#include "src/queue/client/submit/script.h"
#include "src/queue/protocol/environment.h"
#include "src/queue/transfer/files.h"
#include "src/queue/transfer/inputs.h"

/* Takes PATH. Whatever is wrong with the file, others report. */
static void read_default(char *path, char **backend)
{
    g_autoptr(Ini) ini = ini_read(path, NULL);
    g_free(path);
    for (unsigned i = 0; ini && i < ini->sections->len; i++) {
        const struct ini_section *section = ini->sections->pdata[i];
        const struct ini_entry *entry = g_hash_table_lookup(section->by_key, "backend");
        g_autofree char *name = g_strstrip(g_ascii_strdown(section->name, -1));
        g_autofree char *value =
            entry && strcmp(name, "queue") == 0 ? ini_expand(ini, section, entry, NULL) : NULL;
        if (value) {
            g_free(*backend);
            *backend = g_steal_pointer(&value);
        }
    }
}

char *staging_default_backend(void)
{
    char *backend = NULL;
    read_default(paths_site_config(), &backend);
    read_default(paths_user_config(), &backend);
    return backend;
}

void staging_carry_settings(struct settings *settings)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (settings->values[setting].layer != LAYER_DEFAULT && setting != SETTING_SIGNATURES)
            settings->values[setting].layer = setting == SETTING_PROFILE ? LAYER_USER : LAYER_FLAG;
}

static bool can_run(const char *word)
{
    g_autofree char *program = g_find_program_in_path(word);
    g_autoptr(Script) script = !program && script_is_one(word) ? script_read(word, NULL) : NULL;
    return program || strcmp(word, "-") == 0 || g_str_has_suffix(word, ".sh") ||
           (script && g_bytes_get_size(script->text) > 0 &&
            *(const char *)g_bytes_get_data(script->text, NULL) == '#');
}

/* As two names that one glob gives: a.in and b.in, or dump.1 and dump.2. */
static bool look_related(const char *one, const char *other)
{
    const char *dot = strrchr(one, '.');
    return dot && dot > one && !strchr(dot, '/') &&
           (g_str_has_suffix(other, dot) || strncmp(one, other, (size_t)(dot - one) + 1) == 0);
}

bool staging_check_words(char *const *words, char *const *rest, GError **error)
{
    const char *flag = rest - words >= 2 ? rest[-2] : "";
    if ((strcmp(flag, "--input") != 0 && strcmp(flag, "--fetch") != 0) || !rest[1])
        return true;
    /* A real command may show any one of these signs. */
    int signs =
        !can_run(*rest) + look_related(rest[-1], *rest) + g_strv_contains((const char *const *)rest, "--");
    return signs < 2 ||
           error_set(error, "%s takes one name, so %s would be run as the job; repeat %s for each name%s",
                     flag, *rest, flag, strcmp(flag, "--fetch") == 0 ? ", and quote a glob" : "");
}

static char **copy_words(const GPtrArray *words)
{
    char **copy = g_new0(char *, words->len + 1);
    for (unsigned i = 0; i < words->len; i++)
        copy[i] = g_strdup(words->pdata[i]);
    return copy;
}

static bool is_in(const char *folder, const char *name, GFileTest test)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_test(path, test);
}

/* The real program often follows a launcher, so every word counts. */
static bool add_programs(const struct spec *spec, bool is_script, GPtrArray *paths, GError **error)
{
    for (char **word = spec->command + is_script; *word; word++) {
        if (!strchr(*word, '/') || g_path_is_absolute(*word))
            continue;
        g_autofree char *name = files_plain_name(*word);
        bool first = word == spec->command;
        if (first && !name)
            return error_set(error, "%s would not be found from the job's folder on the node", *word);
        if (name && (first || is_in(spec->folder, name, G_FILE_TEST_IS_EXECUTABLE)))
            g_ptr_array_add(paths, *word);
    }
    return true;
}

/* COPIES is the folder of the copied inputs, or NULL. What is fetched may be here from an earlier run. */
static void warn_of_file_left(const struct spec *spec, const char *copies, GPtrArray *warnings)
{
    for (char **word = spec->command + 1; *word; word++) {
        g_autofree char *name = files_plain_name(*word);
        bool left = name && is_in(spec->folder, name, G_FILE_TEST_EXISTS) &&
                    !(copies && is_in(copies, name, G_FILE_TEST_EXISTS));
        for (char **pattern = spec->fetch; left && *pattern; pattern++)
            left = !files_match(*pattern, name);
        if (left) {
            g_ptr_array_add(warnings, g_strdup_printf("%s stays here; if the job reads it, add --input %s",
                                                      *word, *word));
            return;
        }
    }
}

bool staging_prepare(const struct job_options *options, bool is_script, struct spec *spec,
                     GPtrArray *warnings, GError **error)
{
    spec->fetch = copy_words(options->fetch);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (unsigned i = 0; i < options->inputs->len; i++)
        g_ptr_array_add(paths, options->inputs->pdata[i]);
    if (!add_programs(spec, is_script, paths, error))
        return false;
    g_autofree char *copies = NULL;
    if (paths->len > 0) {
        g_ptr_array_add(paths, NULL);
        g_autoptr(Home) home = home_open(error);
        spec->inputs = home ? inputs_copy(home, spec->folder, (char **)paths->pdata, error) : NULL;
        if (!spec->inputs)
            return false;
        copies = inputs_folder(home, spec->inputs);
    }
    warn_of_file_left(spec, copies, warnings);
    return true;
}

GBytes *staging_environment(const struct job_options *options)
{
    g_auto(GStrv) entries = copy_words(options->variables);
    return environment_pack(entries);
}
