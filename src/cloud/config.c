#include "src/cloud/config.h"

#include <stddef.h>
#include <string.h>
#include <sys/stat.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/paths.h"
#include "src/record/json.h"

#define SECTION_PREFIX "cloud."
#define LONGEST_NAME 32
#define DEFAULT_IMAGE "debian-12" /* of each provider that comes with us */
#define MINUTE_US (60 * SECOND_US)
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct provider_kind {
    const char *name;
    const char *program;
    const char *const *keys; /* NULL: any */
    const char *const *required;
    bool unique_names;
    int64_t idle_us, billing_us, call_us;
};

static const struct provider_kind kinds[] = {
    {"hetzner", "yacloud-hetzner",
     WORDS("token", "server_type", "image_name", "location", "user_data", "endpoint", "ca_file"),
     WORDS("token"), true, 2 * MINUTE_US, 60 * MINUTE_US, 2 * MINUTE_US},
    {"upcloud", "yacloud-upcloud", WORDS("token", "login", "password", "zone", "plan", "os", "disk_size"),
     NULL, false, 2 * MINUTE_US, 60 * MINUTE_US, 5 * MINUTE_US},
    {"azure", "yacloud-azure",
     WORDS("tenant_id", "client_id", "client_secret", "subscription_id", "resource_group", "location", "vnet",
           "subnet", "nsg", "image", "size", "address"),
     WORDS("tenant_id", "client_id", "client_secret", "subscription_id"), false, 5 * MINUTE_US, 0,
     10 * MINUTE_US},
    {"command", NULL, NULL, NULL, false, 2 * MINUTE_US, 0, 5 * MINUTE_US},
};

enum value_kind {
    NUMBER,
    DURATION,
    PRICE,
    BOOLEAN,
    WORD,
    TEXT,
    COMMAND,
};

#define AT(member) offsetof(struct cloud_config, member)

static const struct key {
    const char *name;
    enum value_kind kind;
    size_t offset;
    int64_t least, most;
} keys[] = {
    {"max_nodes", NUMBER, AT(policy.max_nodes), 0, 1000},
    {"priority", NUMBER, AT(policy.priority), INT_MIN, INT_MAX},
    {"cores", NUMBER, AT(policy.cores), 1, 65536},
    {"price", PRICE, AT(policy.price), 0, 0},
    {"unique_names", BOOLEAN, AT(policy.unique_names), 0, 0},
    {"idle_tolerance", DURATION, AT(policy.idle_us), 0, 0},
    {"billing_period", DURATION, AT(policy.billing_us), 0, 0},
    {"boot_time", DURATION, AT(policy.boot_us), SECOND_US, 0},
    {"call_time", DURATION, AT(policy.call_us), SECOND_US, 0},
    {"list_lag", DURATION, AT(policy.lag_us), 0, 0},
    {"poll", DURATION, AT(policy.poll_us), 100 * MILLISECOND_US, 0},
    {"user", WORD, AT(user), 0, 0},
    {"jump_user", WORD, AT(jump_user), 0, 0},
    {"jump_host", WORD, AT(jump_host), 0, 0},
    {"setup", TEXT, AT(setup), 0, 0},
    {"command", COMMAND, AT(command), 0, 0},
};

struct cloud_config *cloud_config_new(const char *name, const char *provider, GError **error)
{
    const struct provider_kind *kind = kinds;
    while (kind < kinds + G_N_ELEMENTS(kinds) && g_ascii_strcasecmp(kind->name, provider) != 0)
        kind++;
    if (strlen(name) > LONGEST_NAME ||
        !g_regex_match_simple("^[a-z0-9]+([-_][a-z0-9]+)*$", name, G_REGEX_RAW, 0)) {
        error_set(error, "a cloud's name is up to %d letters and digits, with - or _ inside", LONGEST_NAME);
        return NULL;
    }
    if (kind == kinds + G_N_ELEMENTS(kinds)) {
        error_set(error, "the provider '%s' is not hetzner, upcloud, azure or command", provider);
        return NULL;
    }
    struct cloud_config *config = g_new(struct cloud_config, 1);
    *config = (struct cloud_config){.name = g_strdup(name), .kind = kind, .settings = json_object()};
    config->policy = (struct cloud_policy){.max_nodes = 10,
                                           .most_failed_boots = 5,
                                           .unique_names = kind->unique_names,
                                           .idle_us = kind->idle_us,
                                           .billing_us = kind->billing_us,
                                           .boot_us = 20 * MINUTE_US,
                                           .call_us = kind->call_us,
                                           .lag_us = 2 * MINUTE_US,
                                           .poll_us = 10 * SECOND_US};
    config->command = g_new0(char *, 2);
    config->command[0] = kind->program ? paths_helper(kind->program) : NULL;
    return config;
}

void cloud_config_free(void *pointer)
{
    struct cloud_config *config = pointer;
    if (!config)
        return;
    g_free(config->name);
    g_strfreev(config->command);
    g_free(config->user);
    g_free(config->jump_user);
    g_free(config->jump_host);
    g_free(config->setup);
    json_decref(config->settings);
    g_free(config);
}

static bool set_duration(const struct key *key, const char *value, int64_t *duration_us, GError **error)
{
    int64_t read_us = 0;
    if (strcmp(value, "0") != 0 && !duration_parse(value, &read_us, error))
        return false;
    if (read_us < key->least || read_us > 7 * 24 * 60 * MINUTE_US)
        return error_set(error, "'%s' is not between %gs and 7d", value, duration_seconds(key->least));
    *duration_us = read_us;
    return true;
}

/* PATH made absolute: a relative one lies beside FILE, which names it. The caller frees it. */
static char *resolve_path(const char *file, const char *path)
{
    if (g_path_is_absolute(path))
        return g_strdup(path);
    if (g_str_has_prefix(path, "~/"))
        return g_build_filename(g_get_home_dir(), path + 2, NULL);
    g_autofree char *here = g_path_is_absolute(file) ? g_strdup("") : g_get_current_dir();
    g_autofree char *whole = g_build_filename(here, file, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    return g_build_filename(folder, g_str_has_prefix(path, "./") ? path + 2 : path, NULL);
}

static bool set_command(const char *value, const char *file, char ***command, GError **error)
{
    char **words;
    if (!g_shell_parse_argv(value, NULL, &words, error))
        return false;
    if (strchr(words[0], '/')) {
        g_autofree char *typed = words[0];
        words[0] = resolve_path(file, typed);
    }
    g_strfreev(*command);
    *command = words;
    return true;
}

static bool set_value(void *member, const struct key *key, const char *value, const char *file,
                      GError **error)
{
    gint64 number;
    char *end;
    switch (key->kind) {
    case NUMBER:
        if (!g_ascii_string_to_signed(value, 10, key->least, key->most, &number, NULL))
            return error_set(error, "'%s' is not a whole number from %d to %d", value, (int)key->least,
                             (int)key->most);
        *(int *)member = (int)number;
        return true;
    case DURATION:
        return set_duration(key, value, member, error);
    case PRICE:
        *(double *)member = g_ascii_strtod(value, &end);
        return (!*end && *(double *)member >= 0 && *(double *)member < 1e9) ||
               error_set(error, "'%s' is not a price such as 0.25", value);
    case BOOLEAN:
        return ini_parse_boolean(value, member, error);
    case COMMAND:
        return set_command(value, file, member, error);
    default:
        if (key->kind == WORD && (*value == '-' || strpbrk(value, " \t\n'\"")))
            return error_set(error, "'%s' is not a name", value);
        g_free(*(char **)member);
        *(char **)member = g_strdup(value);
        return true;
    }
}

static bool is_secret(const char *key)
{
    return strstr(key, "token") || strstr(key, "password") || strstr(key, "secret") ||
           g_str_has_suffix(key, "key");
}

/* Without what people tend to leave out or add. The caller frees it. */
static char *normalize_key(const char *key)
{
    GString *rest = g_string_new(NULL);
    for (; *key; key++)
        if (!strchr("_.s", *key))
            g_string_append_c(rest, *key);
    return g_string_free(rest, FALSE);
}

/* The key of ours that NAME may be a slip for, or NULL. */
static const char *similar_key(const char *name)
{
    g_autofree char *typed = normalize_key(name);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *known = normalize_key(keys[i].name);
        if (strcmp(typed, known) == 0)
            return keys[i].name;
    }
    return NULL;
}

bool cloud_config_take(struct cloud_config *config, const char *name, const struct ini *ini,
                       const struct ini_section *section, const struct ini_entry *entry, GPtrArray *warnings,
                       GError **error)
{
    const struct key *key = keys;
    while (key < keys + G_N_ELEMENTS(keys) && strcmp(key->name, name) != 0)
        key++;
    bool ours = key < keys + G_N_ELEMENTS(keys);
    if (!ours && config->kind->keys && !g_strv_contains(config->kind->keys, name)) {
        g_ptr_array_add(warnings, g_strdup_printf("%s:%d: unknown key '%s' is ignored", ini->path,
                                                  ini_line(entry, 0), entry->key));
        return true;
    }
    const char *meant = ours ? NULL : similar_key(name);
    if (meant)
        g_ptr_array_add(warnings, g_strdup_printf("%s:%d: '%s' only goes to the provider; did you mean %s?",
                                                  ini->path, ini_line(entry, 0), entry->key, meant));
    g_autofree char *value = ini_expand(ini, section, entry, is_secret(name) ? NULL : error);
    if (!value && is_secret(name))
        error_set(error, "%s:%d: %s: write %%%% for a percent sign", ini->path, ini_line(entry, 0),
                  entry->key);
    if (!value || !*g_strchug(value))
        return value != NULL;
    if (!ours && !strchr(value, '\n') &&
        (strstr(value, " #") || strstr(value, " ;") || strstr(value, "\u00a0")))
        g_ptr_array_add(warnings,
                        g_strdup_printf("%s:%d: %s: a comment or no-break space is part of the value",
                                        ini->path, ini_line(entry, 0), entry->key));
    if (!ours)
        return json_object_set_new(config->settings, name, json_text(value)) == 0;
    if (set_value((char *)config + key->offset, key, value, ini->path, error))
        return true;
    g_prefix_error(error, "%s:%d: %s: ", ini->path, ini_line(entry, 0), entry->key);
    return false;
}

bool cloud_config_check(const struct cloud_config *config, GError **error)
{
    for (const char *const *key = config->kind->required; key && *key; key++)
        if (!json_object_get(config->settings, *key))
            return error_set(error, "the cloud %s lacks its %s", config->name, *key);
    return config->command[0] || error_set(error, "the cloud %s lacks its command", config->name);
}

static struct cloud_config *read_section(const struct ini *ini, const struct ini_section *section,
                                         const char *name, GPtrArray *warnings, GError **error)
{
    const struct ini_entry *provider = g_hash_table_lookup(section->by_key, "provider");
    struct cloud_config *config = cloud_config_new(name, provider ? provider->value : name, error);
    for (unsigned i = 0; config && i < section->entries->len; i++) {
        const struct ini_entry *entry = section->entries->pdata[i];
        g_autofree char *key = g_strdelimit(g_strdup(entry->key), "- ", '_');
        if (entry != provider && !cloud_config_take(config, key, ini, section, entry, warnings, error)) {
            cloud_config_free(config);
            return NULL;
        }
    }
    if (config && cloud_config_check(config, error))
        return config;
    g_prefix_error(error, "%s:%d: ", ini->path, section->line);
    cloud_config_free(config);
    return NULL;
}

bool cloud_config_read(const struct ini *ini, GPtrArray *clouds, GPtrArray *warnings, GError **error)
{
    for (unsigned i = 0; i < ini->sections->len; i++) {
        const struct ini_section *section = ini->sections->pdata[i];
        g_autofree char *title = g_strstrip(g_ascii_strdown(section->name, -1));
        if (!g_str_has_prefix(title, SECTION_PREFIX)) {
            if (g_str_has_prefix(title, "cloud"))
                g_ptr_array_add(warnings, g_strdup_printf("%s:%d: [%s] is ignored; a cloud is [cloud.NAME]",
                                                          ini->path, section->line, section->name));
            continue;
        }
        struct cloud_config *config =
            read_section(ini, section, title + strlen(SECTION_PREFIX), warnings, error);
        if (!config)
            return false;
        for (unsigned k = clouds->len; k-- > 0;)
            if (strcmp(((struct cloud_config *)clouds->pdata[k])->name, config->name) == 0)
                g_ptr_array_remove_index(clouds, k);
        g_ptr_array_add(clouds, config);
        if (clouds->len > FLEET_MOST_CLOUDS)
            return error_set(error, "%s:%d: more than %d clouds", ini->path, section->line,
                             FLEET_MOST_CLOUDS);
    }
    return true;
}

static bool holds_secret(const struct ini *ini)
{
    for (unsigned i = 0; i < ini->sections->len; i++) {
        const struct ini_section *section = ini->sections->pdata[i];
        for (unsigned k = 0; k < section->entries->len; k++)
            if (is_secret(((const struct ini_entry *)section->entries->pdata[k])->key))
                return true;
    }
    return false;
}

/* Only a site's file is MEANT_FOR_ALL. */
static bool load_file(const char *path, bool meant_for_all, GPtrArray *clouds, GPtrArray *warnings,
                      GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    g_autoptr(Ini) ini = ini_read(path, error);
    if (ini && !meant_for_all && (status.st_mode & S_IROTH) && holds_secret(ini))
        g_ptr_array_add(warnings,
                        g_strdup_printf("%s holds a secret and is readable by all; chmod 600 it", path));
    return ini && cloud_config_read(ini, clouds, warnings, error);
}

bool cloud_config_load(GPtrArray *clouds, GPtrArray *warnings, GError **error)
{
    g_autofree char *site = paths_site_config();
    g_autofree char *user = paths_user_config();
    return load_file(site, true, clouds, warnings, error) && load_file(user, false, clouds, warnings, error);
}

json_t *cloud_config_release(const struct cloud_config *config)
{
    static const char *const image_keys[] = {"image_name", "os", "image"};
    const char *image = config->kind->program ? DEFAULT_IMAGE : "";
    for (size_t i = 0; i < G_N_ELEMENTS(image_keys); i++)
        if (json_get_text(config->settings, image_keys[i]))
            image = json_get_text(config->settings, image_keys[i]);
    if (!g_regex_match_simple("^(debian|ubuntu)-[0-9.]+$", image, G_REGEX_RAW, 0))
        return NULL;
    g_auto(GStrv) parts = g_strsplit(image, "-", 2);
    return json_pack("{ss ss ss}", "ID", parts[0], "ID_LIKE", "debian", "VERSION_ID", parts[1]);
}

char **cloud_config_secrets(const struct cloud_config *config)
{
    GPtrArray *secrets = g_ptr_array_new();
    const char *key;
    json_t *value;
    json_object_foreach (config->settings, key, value)
        if (is_secret(key))
            g_ptr_array_add(secrets, g_strdup(json_string_value(value)));
    g_ptr_array_add(secrets, NULL);
    return (char **)g_ptr_array_free(secrets, FALSE);
}
