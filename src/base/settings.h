/* The supervisor's options: one table serves flags, configuration files and yasub's pass-through. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum setting {
    SETTING_DEADLOCK,
    SETTING_AFTER_ERROR,
    SETTING_STALL,
    SETTING_NAP,
    SETTING_SLOW,
    SETTING_SILENCE,
    SETTING_TIME,
    SETTING_LOST_AFTER,
    SETTING_GRACE,
    SETTING_SIGNAL,
    SETTING_RETRIES,
    SETTING_RESTART,
    SETTING_REQUEUE,
    SETTING_DRY_RUN,
    SETTING_REPORT,
    SETTING_REPORTS,
    SETTING_WATCH,
    SETTING_IGNORE,
    SETTING_DONE,
    SETTING_PROGRESS,
    SETTING_ON_WARNING,
    SETTING_ON_STALL,
    SETTING_ON_END,
    SETTING_ON_STALL_TIME,
    SETTING_SIGNATURES,
    SETTING_BREAKPOINTS,
    SETTING_TRACE,
    SETTING_PROFILE,
    SETTING_COUNT,
};

/* In rising order of precedence. */
enum setting_layer {
    LAYER_DEFAULT,
    LAYER_SITE,
    LAYER_SITE_PROFILE,
    LAYER_USER,
    LAYER_USER_PROFILE,
    LAYER_FLAG,
};

/* The values of SETTING_BREAKPOINTS. */
enum breakpoint_choice {
    BREAKPOINTS_AUTO,
    BREAKPOINTS_PERF,
    BREAKPOINTS_PTRACE,
    BREAKPOINTS_OFF,
};

/* The values of SETTING_TRACE. */
enum trace_choice {
    TRACE_AUTO,
    TRACE_ON,
    TRACE_OFF,
};

struct setting_value {
    GPtrArray *texts; /* as typed; several for a list, none when unset */
    int64_t number;   /* microseconds, a count, a signal, a choice, or 0 and 1 */
    enum setting_layer layer;
    char *origin; /* "default", "flag" or "PATH:LINE" */
};

struct settings {
    struct setting_value values[SETTING_COUNT];
};

/* The defaults. */
struct settings *settings_new(void);
void settings_free(struct settings *settings);

const char *settings_name(enum setting setting);
bool settings_is_list(enum setting setting);

/* Checks TEXT, and takes it unless a higher layer has spoken. A list grows within one layer. */
bool settings_set(struct settings *settings, enum setting setting, const char *text, enum setting_layer layer,
                  const char *origin, GError **error);

/* The one text of a setting, or NULL when it is unset. */
const char *settings_text(const struct settings *settings, enum setting setting);

bool settings_is_duration(enum setting setting);

/* --nap, whose default follows from --stall and --slow. */
int64_t settings_nap(const struct settings *settings);

/* Flags that fill SETTINGS, for g_option_context_add_group. */
GOptionGroup *settings_option_group(struct settings *settings);

/* Appends what flags have set to ARGV, as newly allocated "--name=value" words. */
void settings_append_flags(const struct settings *settings, GPtrArray *argv);

typedef struct settings Settings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)
