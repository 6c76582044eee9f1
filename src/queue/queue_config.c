#include "src/queue/queue_config.h"

#include <string.h>

#include "src/backends/backend.h"
#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/ini.h"
#include "src/base/paths.h"
#include "src/queue/placement/placement.h"

#define MOST_STALLS 100

static bool set_cpus(struct queue_config *config, const char *value, GError **error)
{
    g_free(config->cpus);
    config->cpus = *value ? g_strdup(value) : NULL;
    return !*value || placement_is_cpu_list(value) ||
           error_set(error, "'%s' is not a list of CPUs such as 0-7,16-23", value);
}

static bool set_metrics(struct queue_config *config, const char *value, GError **error)
{
    g_free(config->metrics);
    config->metrics = *value ? g_strdup(value) : NULL;
    return !*value || g_path_is_absolute(value) || error_set(error, "'%s' is not an absolute path", value);
}

static bool set_bind(struct queue_config *config, const char *value, GError **error)
{
    return ini_parse_boolean(value, &config->bind, error);
}

static bool set_rent(struct queue_config *config, const char *value, GError **error)
{
    return ini_parse_boolean(value, &config->rent, error);
}

static bool refuse_backend(const char *value, GError **error)
{
    g_autoptr(GString) names = g_string_new(backend_table[0]->name);
    for (const struct backend *const *row = backend_table + 1; *row; row++)
        g_string_append_printf(names, "%s%s", row[1] ? ", " : " or ", (*row)->name);
    return error_set(error, "'%s' is not %s", value, names->str);
}

static bool set_backend(struct queue_config *config, const char *value, GError **error)
{
    const struct backend *backend = backend_find(value);
    if (!backend)
        return refuse_backend(value, error);
    config->backend = backend->name;
    return true;
}

static bool set_node_folder(struct queue_config *config, const char *value, GError **error)
{
    g_free(config->node_folder);
    config->node_folder = g_strdup(value);
    return (*value && !strchr(value, '\n')) || error_set(error, "'%s' is not a folder's name", value);
}

static bool set_lost_after(struct queue_config *config, const char *value, GError **error)
{
    return duration_parse(value, &config->lost_after_us, error);
}

static bool set_quarantine_after(struct queue_config *config, const char *value, GError **error)
{
    gint64 count = 0;
    if (g_ascii_strcasecmp(value, "off") != 0 &&
        !g_ascii_string_to_signed(value, 10, 1, MOST_STALLS, &count, NULL))
        return error_set(error, "'%s' is neither off nor a number from 1 to %d", value, MOST_STALLS);
    config->quarantine_after = (int)count;
    return true;
}

static const struct {
    const char *key;
    bool (*set)(struct queue_config *config, const char *value, GError **error);
} keys[] = {
    {"cpus", set_cpus},
    {"metrics", set_metrics},
    {"bind", set_bind},
    {"rent", set_rent},
    {"backend", set_backend},
    {"node_folder", set_node_folder},
    {"lost_after", set_lost_after},
    {"quarantine_after", set_quarantine_after},
};

static bool apply_section(struct queue_config *config, const struct ini *ini,
                          const struct ini_section *section, GPtrArray *warnings, GError **error)
{
    for (unsigned i = 0; i < section->entries->len; i++) {
        const struct ini_entry *entry = section->entries->pdata[i];
        size_t row = 0;
        while (row < G_N_ELEMENTS(keys) && strcmp(keys[row].key, entry->key) != 0)
            row++;
        if (row == G_N_ELEMENTS(keys)) {
            g_ptr_array_add(warnings, g_strdup_printf("%s:%d: unknown key '%s' is ignored", ini->path,
                                                      ini_line(entry, 0), entry->key));
            continue;
        }
        g_autofree char *value = ini_expand(ini, section, entry, error);
        if (!value)
            return false;
        if (!keys[row].set(config, value, error)) {
            g_prefix_error(error, "%s:%d: %s: ", ini->path, ini_line(entry, 0), entry->key);
            return false;
        }
    }
    return true;
}

static bool apply_file(struct queue_config *config, const char *path, GPtrArray *warnings, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(Ini) ini = ini_read(path, error);
    for (unsigned i = 0; ini && i < ini->sections->len; i++) {
        const struct ini_section *section = ini->sections->pdata[i];
        g_autofree char *name = g_strstrip(g_ascii_strdown(section->name, -1));
        if (strcmp(name, "queue") == 0 && !apply_section(config, ini, section, warnings, error))
            return false;
    }
    return ini != NULL;
}

bool queue_config_load(struct queue_config *config, GPtrArray *warnings, GError **error)
{
    g_autofree char *site = paths_site_config();
    g_autofree char *user = paths_user_config();
    *config = (struct queue_config){.backend = backend_table[0]->name,
                                    .bind = true,
                                    .rent = true,
                                    .node_folder = g_strdup("yawatch-pool"),
                                    .lost_after_us = 30 * 60 * SECOND_US,
                                    .quarantine_after = 3};
    return apply_file(config, site, warnings, error) && apply_file(config, user, warnings, error);
}

void queue_config_clear(struct queue_config *config)
{
    g_clear_pointer(&config->cpus, g_free);
    g_clear_pointer(&config->metrics, g_free);
    g_clear_pointer(&config->node_folder, g_free);
}
