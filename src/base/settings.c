#include "src/base/settings.h"

#include <signal.h>
#include <string.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/ini.h"
#include "src/base/regex.h"

#define MOST_RETRIES 1000
#define LONGEST_LIST 1000
#define USUAL_STALL_US (600 * SECOND_US)

typedef bool parse_fn(const char *text, int64_t *number, GError **error);

static bool parse_window(const char *text, int64_t *number, GError **error)
{
    return duration_parse(text, number, error) &&
           (*number > 0 ||
            error_set(error, "'%s' would end every job at once; write off for no limit", text));
}

static bool parse_count(const char *text, int64_t *number, GError **error)
{
    return g_ascii_string_to_signed(text, 10, 0, MOST_RETRIES, number, NULL) ||
           error_set(error, "'%s' is not a whole number from 0 to %d", text, MOST_RETRIES);
}

static bool parse_switch(const char *text, int64_t *number, GError **error)
{
    bool on = false;
    bool parsed = ini_parse_boolean(text, &on, error);
    *number = on;
    return parsed;
}

static bool parse_signal(const char *text, int64_t *number, GError **error)
{
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT}, {"ABRT", SIGABRT},
                   {"KILL", SIGKILL}, {"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"ALRM", SIGALRM},
                   {"TERM", SIGTERM}, {"XCPU", SIGXCPU}};
    const char *name = g_ascii_strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        if (g_ascii_strcasecmp(name, signals[i].name) == 0) {
            *number = signals[i].number;
            return true;
        }
    }
    return g_ascii_string_to_signed(text, 10, 1, SIGRTMAX, number, NULL) ||
           error_set(error, "'%s' is not a signal; write TERM, INT, USR1 or a number", text);
}

static bool parse_pattern(const char *text, G_GNUC_UNUSED int64_t *number, GError **error)
{
    struct regex *regex = regex_compile(text, error);
    bool compiled = regex != NULL;
    regex_free(regex);
    return compiled;
}

static bool find_choice(const char *const *names, size_t count, const char *text, int64_t *number)
{
    for (*number = 0; *number < (int64_t)count; ++*number)
        if (g_ascii_strcasecmp(text, names[*number]) == 0)
            return true;
    return false;
}

static bool parse_trace(const char *text, int64_t *number, GError **error)
{
    static const char *const names[] = {[TRACE_AUTO] = "auto", [TRACE_ON] = "on", [TRACE_OFF] = "off"};
    return find_choice(names, G_N_ELEMENTS(names), text, number) ||
           error_set(error, "'%s' is not one of auto, on and off", text);
}

static bool parse_breakpoints(const char *text, int64_t *number, GError **error)
{
    static const char *const names[] = {[BREAKPOINTS_AUTO] = "auto",
                                        [BREAKPOINTS_PERF] = "perf",
                                        [BREAKPOINTS_PTRACE] = "ptrace",
                                        [BREAKPOINTS_OFF] = "off"};
    return find_choice(names, G_N_ELEMENTS(names), text, number) ||
           error_set(error, "'%s' is not one of auto, perf, ptrace and off", text);
}

static const struct spec {
    const char *name;
    const char *argument; /* NULL for a switch */
    parse_fn *parse;      /* NULL for free text */
    const char *preset;
    bool list;
    const char *help;
} specs[SETTING_COUNT] = {
    [SETTING_DEADLOCK] = {"deadlock", "D", parse_window, "1m", false,
                          "End a job whose ranks all wait in MPI for this long (1m)"},
    [SETTING_AFTER_ERROR] = {"after-error", "D", parse_window, "1m", false,
                             "End a job that stands still for this long after an error (1m)"},
    [SETTING_STALL] = {"stall", "D", parse_window, "10m", false,
                       "End a job that makes no progress for this long (10m)"},
    [SETTING_NAP] = {"nap", "D", parse_window, NULL, false,
                     "Wait this long for a job that sleeps on a timer (2h; a --stall below 10m shortens it)"},
    [SETTING_SLOW] = {"slow", "D", parse_window, "2h", false,
                      "Wait this long for a job that waits for storage, a GPU or the like (2h)"},
    [SETTING_SILENCE] = {"silence", "D", parse_window, "off", false,
                         "End a job that prints nothing for this long, even if it is busy (off)"},
    [SETTING_TIME] = {"time", "D", parse_window, "off", false, "End a job that runs for this long (off)"},
    [SETTING_LOST_AFTER] = {"lost-after", "D", parse_window, "30m", false,
                            "Give up on a node that is unreachable for this long (30m)"},
    [SETTING_REQUEUE] = {"requeue", NULL, parse_switch, "no", false,
                         "Hand a hung job back to Slurm for its rerun"},
    [SETTING_GRACE] = {"grace", "D", duration_parse, "10s", false,
                       "Give a job this long to end, before SIGKILL (10s)"},
    [SETTING_SIGNAL] = {"signal", "NAME", parse_signal, "TERM", false,
                        "Ask a job to end with this signal (TERM)"},
    [SETTING_RETRIES] = {"retries", "N", parse_count, "0", false,
                         "Rerun a hung job up to N times (0; with yasub, 2)"},
    [SETTING_RESTART] = {"restart", "COMMAND", NULL, NULL, false, "Use this shell command for the reruns"},
    [SETTING_DRY_RUN] = {"dry-run", NULL, parse_switch, "no", false,
                         "Report a hang, but leave the job running"},
    [SETTING_REPORT] = {"report", "FILE", NULL, NULL, false, "Save the evidence in FILE, for yareport"},
    [SETTING_REPORTS] = {"reports", "FOLDER", NULL, NULL, false,
                         "Keep a report of each job in FOLDER, for yahistory"},
    [SETTING_WATCH] = {"watch", "GLOB", NULL, NULL, true, "Read these files as the job's output too"},
    [SETTING_IGNORE] = {"ignore", "REGEX", parse_pattern, NULL, true,
                        "Pass over lines that match: they are no progress and no errors"},
    [SETTING_DONE] = {"done", "REGEX", parse_pattern, NULL, true,
                      "Count a job as completed if it hangs after a line that matches"},
    [SETTING_PROGRESS] = {"progress", "REGEX", parse_pattern, NULL, true,
                          "Count lines that match as progress, and only them for --silence"},
    [SETTING_ON_WARNING] = {"on-warning", "COMMAND", NULL, NULL, false,
                            "Run this shell command at the warning before a kill"},
    [SETTING_ON_STALL] = {"on-stall", "COMMAND", NULL, NULL, false,
                          "Run this shell command just before a kill"},
    [SETTING_ON_END] = {"on-end", "COMMAND", NULL, NULL, false,
                        "Run this shell command when the job has ended in any way"},
    [SETTING_ON_STALL_TIME] = {"on-stall-time", "D", parse_window, "1m", false,
                               "End any of these commands after this long (1m)"},
    [SETTING_SIGNATURES] = {"signatures", "FILE", NULL, NULL, true,
                            "Read more patterns of known errors from FILE"},
    [SETTING_BREAKPOINTS] = {"breakpoints", "HOW", parse_breakpoints, "auto", false,
                             "Prove a hang at full CPU with auto, perf, ptrace or off (auto)"},
    [SETTING_TRACE] = {"trace", "WHEN", parse_trace, "auto", false,
                       "Learn who waits for whom: on, off, or auto for the rerun after a deadlock (auto)"},
    [SETTING_PROFILE] = {"profile", "NAME", NULL, NULL, false,
                         "Use this [profile.NAME] of the configuration"},
};

struct settings *settings_new(void)
{
    struct settings *settings = g_new0(struct settings, 1);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        settings->values[setting].texts = g_ptr_array_new_with_free_func(g_free);
        settings_set(settings, setting, specs[setting].preset ? specs[setting].preset : "", LAYER_DEFAULT,
                     "default", NULL);
    }
    return settings;
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        g_ptr_array_unref(settings->values[setting].texts);
        g_free(settings->values[setting].origin);
    }
    g_free(settings);
}

const char *settings_name(enum setting setting)
{
    return specs[setting].name;
}

bool settings_is_list(enum setting setting)
{
    return specs[setting].list;
}

bool settings_is_duration(enum setting setting)
{
    return specs[setting].parse == parse_window || specs[setting].parse == duration_parse;
}

int64_t settings_nap(const struct settings *settings)
{
    const struct setting_value *values = settings->values;
    int64_t stall_us = values[SETTING_STALL].number;
    if (values[SETTING_NAP].texts->len > 0)
        return values[SETTING_NAP].number;
    /* Whoever lowers --stall wants a quick end. */
    return stall_us < USUAL_STALL_US ? stall_us : MAX(values[SETTING_SLOW].number, stall_us);
}

bool settings_set(struct settings *settings, enum setting setting, const char *text, enum setting_layer layer,
                  const char *origin, GError **error)
{
    const struct spec *spec = &specs[setting];
    struct setting_value *value = &settings->values[setting];
    bool unsets = !*text && !spec->preset;
    int64_t number = 0;
    if (!unsets && spec->parse && !spec->parse(text, &number, error))
        return false;
    if (layer < value->layer)
        return true;
    if (!spec->list || layer > value->layer || !value->origin) {
        g_ptr_array_set_size(value->texts, 0);
        g_free(value->origin);
        value->origin = g_strdup(origin);
    }
    if (value->texts->len == LONGEST_LIST)
        return error_set(error, "more than %d values", LONGEST_LIST);
    if (!unsets)
        g_ptr_array_add(value->texts, g_strdup(text));
    value->number = number;
    value->layer = layer;
    return true;
}

const char *settings_text(const struct settings *settings, enum setting setting)
{
    const GPtrArray *texts = settings->values[setting].texts;
    return texts->len > 0 ? texts->pdata[0] : NULL;
}

static gboolean on_flag(const char *flag, const char *text, void *settings, GError **error)
{
    const char *name = flag + strspn(flag, "-");
    bool negated = g_str_has_prefix(name, "no-");
    enum setting setting = 0;
    while (strcmp(specs[setting].name, negated ? name + 3 : name) != 0)
        setting++;
    if (settings_set(settings, setting, text ? text : negated ? "no" : "yes", LAYER_FLAG, "flag", error))
        return TRUE;
    g_prefix_error(error, "%s: ", flag);
    return FALSE;
}

GOptionGroup *settings_option_group(struct settings *settings)
{
    GOptionEntry entries[SETTING_COUNT + 2] = {
        [SETTING_COUNT] = {"no-dry-run", 0, G_OPTION_FLAG_NO_ARG | G_OPTION_FLAG_IN_MAIN,
                           G_OPTION_ARG_CALLBACK, (void *)on_flag, "Undo a dry-run in the configuration",
                           NULL}};
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const struct spec *spec = &specs[setting];
        int flags = G_OPTION_FLAG_IN_MAIN | (spec->argument ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG);
        entries[setting] = (GOptionEntry){spec->name,      0,          flags,         G_OPTION_ARG_CALLBACK,
                                          (void *)on_flag, spec->help, spec->argument};
    }
    GOptionGroup *group =
        g_option_group_new("watch", "Watching options:", "Show the watching options alone", settings, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

void settings_append_flags(const struct settings *settings, GPtrArray *argv)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const struct setting_value *value = &settings->values[setting];
        const char *name = specs[setting].name;
        if (value->layer != LAYER_FLAG)
            continue;
        if (!specs[setting].argument) {
            g_ptr_array_add(argv, g_strconcat(value->number ? "--" : "--no-", name, NULL));
            continue;
        }
        for (unsigned i = 0; i < MAX(value->texts->len, 1); i++)
            g_ptr_array_add(
                argv, g_strconcat("--", name, "=", value->texts->len ? value->texts->pdata[i] : "", NULL));
    }
}
