#include "src/base/site_file.h"

#include <string.h>

#include "src/base/error.h"
#include "src/base/settings_file.h"

#define SECTION_PREFIX "site."

static const char *const mode_names[] = {
    [SITE_OFF] = "off", [SITE_DRY_RUN] = "dry-run", [SITE_KILL] = "kill"};

/* A later kind's settings replace an earlier one's. */
static const struct {
    const char *prefix;
    const char *variable; /* NULL for the user */
} kinds[] = {{SECTION_PREFIX "partition.", "SLURM_JOB_PARTITION"},
             {SECTION_PREFIX "qos.", "SLURM_JOB_QOS"},
             {SECTION_PREFIX "account.", "SLURM_JOB_ACCOUNT"},
             {SECTION_PREFIX "user.", NULL}};

/* The job has started before we read the file, and is Slurm's to run again. */
static const struct {
    enum setting setting;
    const char *value;
} fixed[] = {{SETTING_RETRIES, "0"},
             {SETTING_REQUEUE, "no"},
             {SETTING_RESTART, ""},
             {SETTING_TRACE, "off"},
             {SETTING_REPORT, ""}};

static const enum setting users_windows[] = {SETTING_DEADLOCK, SETTING_AFTER_ERROR, SETTING_STALL,
                                             SETTING_NAP,      SETTING_SLOW,        SETTING_SILENCE};

const char *site_file_mode_name(enum site_mode mode)
{
    return mode_names[mode];
}

static bool parse_mode(const char *text, enum site_mode *mode, GError **error)
{
    g_autofree char *name = g_strdelimit(g_ascii_strdown(text, -1), "_ ", '-');
    for (enum site_mode candidate = SITE_OFF; candidate <= SITE_KILL; candidate++) {
        if (strcmp(name, mode_names[candidate]) == 0) {
            *mode = candidate;
            return true;
        }
    }
    return error_set(error, "'%s' is not one of off, dry-run and kill", text);
}

/* A key that is mistyped is an error here, since it may be someone's exemption. */
static bool apply_entry(struct site_policy *policy, const struct ini_entry *entry, GError **error)
{
    g_autofree char *key = g_strdelimit(g_strdup(entry->key), "_ ", '-');
    g_autofree char *value = settings_file_bare_value(entry->value);
    if (strcmp(key, "mode") == 0)
        return parse_mode(value, &policy->mode, error);
    bool *on = strcmp(key, "quiet") == 0           ? &policy->is_quiet
               : strcmp(key, "allow-opt-out") == 0 ? &policy->allows_opting_out
               : strcmp(key, "allow-windows") == 0 ? &policy->allows_windows
                                                   : NULL;
    if (on)
        return ini_parse_boolean(value, on, error);
    enum setting setting = settings_file_setting(key);
    if (setting == SETTING_DRY_RUN)
        return error_set(error, "write mode = dry-run or mode = kill here");
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        if (setting == fixed[i].setting)
            return error_set(error, "only a job that calls yawatch itself can have this");
    return setting != SETTING_COUNT || error_set(error, "unknown key");
}

static bool apply_section(struct settings *settings, struct site_policy *policy, const struct ini *ini,
                          const struct ini_section *section, GError **error)
{
    for (unsigned i = 0; i < section->entries->len; i++) {
        const struct ini_entry *entry = section->entries->pdata[i];
        if (!apply_entry(policy, entry, error)) {
            g_prefix_error(error, "%s:%d: %s: ", ini->path, ini_line(entry, 0), entry->key);
            return false;
        }
    }
    return settings_file_apply_section(settings, ini, section, LAYER_USER, error);
}

static char *name_of(const struct ini_section *section)
{
    return g_strstrip(g_ascii_strdown(section->name, -1));
}

static bool check_sections(const struct ini *ini, bool *is_stated, GError **error)
{
    for (unsigned i = 0; i < ini->sections->len; i++) {
        const struct ini_section *section = ini->sections->pdata[i];
        g_autofree char *name = name_of(section);
        bool has_mode = g_hash_table_contains(section->by_key, "mode") && !g_str_has_prefix(name, "cloud.");
        if (!settings_file_is_site_section(name) && !has_mode)
            continue;
        bool is_known = strcmp(name, "site") == 0;
        for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++)
            is_known |= g_str_has_prefix(name, kinds[k].prefix) && name[strlen(kinds[k].prefix)];
        if (!is_known)
            return error_set(
                error,
                "%s:%d: [%s] is not [site], nor [site.KIND.NAME] for a partition, qos, account or user",
                ini->path, section->line, section->name);
        g_autoptr(Settings) scratch = settings_new();
        if (!apply_section(scratch, &(struct site_policy){0}, ini, section, error))
            return false;
        *is_stated = true;
    }
    return true;
}

static bool is_listed(const char *patterns, const char *name)
{
    g_auto(GStrv) globs = g_strsplit_set(patterns, " \t,", 0);
    g_autofree char *lower = g_ascii_strdown(name ? name : "", -1);
    for (char **glob = globs; *lower && *glob; glob++)
        if (g_pattern_match_simple(*glob, lower))
            return true;
    return false;
}

/* Of the modes that are meant for this job, the mildest holds: nothing overrules an exemption. */
static void apply_fitting_sections(struct settings *settings, struct site_policy *policy,
                                   const struct ini *ini)
{
    bool has_own_mode = false;
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        for (unsigned i = 0; i < ini->sections->len; i++) {
            const struct ini_section *section = ini->sections->pdata[i];
            g_autofree char *name = name_of(section);
            if (!g_str_has_prefix(name, kinds[k].prefix) ||
                !is_listed(name + strlen(kinds[k].prefix),
                           kinds[k].variable ? g_getenv(kinds[k].variable) : g_get_user_name()))
                continue;
            enum site_mode before = policy->mode;
            apply_section(settings, policy, ini, section, NULL);
            policy->mode = has_own_mode ? MIN(before, policy->mode) : policy->mode;
            has_own_mode |= g_hash_table_contains(section->by_key, "mode");
        }
    }
}

bool site_file_load(struct settings *settings, struct site_policy *policy, GPtrArray *warnings,
                    GError **error)
{
    *policy = (struct site_policy){.mode = SITE_DRY_RUN, .allows_opting_out = true, .allows_windows = true};
    g_autoptr(Ini) ini = NULL;
    /* A profile is chosen by the job's name, since its program is not known yet. */
    char *const name[] = {(char *)g_getenv("SLURM_JOB_NAME"), NULL};
    if (!settings_file_load_site(settings, name, &ini, warnings, error) ||
        (ini && !check_sections(ini, &policy->is_stated, error)))
        return false;
    for (unsigned i = 0; ini && i < ini->sections->len; i++) {
        g_autofree char *section = name_of(ini->sections->pdata[i]);
        if (strcmp(section, "site") == 0)
            apply_section(settings, policy, ini, ini->sections->pdata[i], NULL);
    }
    if (ini)
        apply_fitting_sections(settings, policy, ini);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        settings_set(settings, fixed[i].setting, fixed[i].value, LAYER_FLAG, "site", NULL);
    return true;
}

bool site_file_spares(GError **error)
{
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct site_policy policy;
    return !site_file_load(settings, &policy, warnings, error) || policy.mode != SITE_KILL ||
           settings->values[SETTING_DRY_RUN].number;
}

static bool is_users_window(enum setting setting)
{
    for (size_t i = 0; i < G_N_ELEMENTS(users_windows); i++)
        if (setting == users_windows[i])
            return true;
    return false;
}

/* Returns false if it cannot be understood. */
static bool apply_option(struct settings *settings, struct site_policy *policy, const char *name,
                         const char *value, GError **error)
{
    enum setting setting = settings_file_setting(name);
    enum site_mode mode = SITE_KILL;
    if (is_users_window(setting) && !policy->allows_windows)
        error_set(error, "this site does not let a job set its windows");
    else if (is_users_window(setting))
        return value ? settings_set(settings, setting, value, LAYER_FLAG, "YAWATCH_OPTIONS", error)
                     : error_set(error, "it needs a time, as in %s=2h", name);
    else if (!parse_mode(name, &mode, NULL) || mode == SITE_KILL)
        return error_set(error, "it is not off, dry-run, or a window such as stall=2h");
    else if (!policy->allows_opting_out)
        error_set(error, "this site does not let a job opt out");
    else
        policy->mode = MIN(policy->mode, mode);
    return true;
}

void site_file_apply_options(struct settings *settings, struct site_policy *policy, const char *options,
                             GPtrArray *complaints)
{
    enum {
        MOST_WORDS = 64
    };
    g_autofree char *lower = g_ascii_strdown(options, -1);
    g_auto(GStrv) words = g_regex_split_simple("[\\s,=]+", lower, G_REGEX_RAW, 0);
    for (unsigned i = 0; words[i] && i < MOST_WORDS; i++) {
        const char *name = words[i] + strspn(words[i], "-");
        const char *value = is_users_window(settings_file_setting(name)) && words[i + 1] ? words[++i] : NULL;
        g_autoptr(GError) error = NULL;
        bool is_understood = !*name || apply_option(settings, policy, name, value, &error);
        /* Its owner may have meant to give it more time. */
        bool spares = !is_understood && (policy->allows_opting_out || policy->allows_windows);
        policy->mode = spares ? MIN(policy->mode, SITE_DRY_RUN) : policy->mode;
        if (error)
            g_ptr_array_add(complaints,
                            g_strdup_printf("YAWATCH_OPTIONS: '%.40s' is ignored: %.200s%s", name,
                                            error->message, spares ? "; the job will not be ended" : ""));
        if (!is_understood)
            return;
    }
}
