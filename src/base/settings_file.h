/* Settings from the site's and the user's configuration files. */
#pragma once

#include "src/base/ini.h"
#include "src/base/settings.h"

/* Reads both files into SETTINGS, below its flags: [yawatch], and the [profile.NAME] that fits COMMAND,
 * which may be NULL. [queue] is left to the queue. What is merely suspicious is added to WARNINGS. */
bool settings_file_load(struct settings *settings, char *const *command, GPtrArray *warnings, GError **error);

/* Whether the site's file says dry-run at this moment, for COMMAND. A file that has become unreadable may
 * be an admin's pause with a typing error, so that counts as yes, with ERROR set. */
bool settings_file_site_pauses(const struct settings *settings, char *const *command, GError **error);

/* For site_file.c. */

/* Reads the site's file alone. *INI is NULL if there is none; the caller frees it. */
bool settings_file_load_site(struct settings *settings, char *const *command, struct ini **ini,
                             GPtrArray *warnings, GError **error);
bool settings_file_apply_section(struct settings *settings, const struct ini *ini,
                                 const struct ini_section *section, enum setting_layer layer, GError **error);

/* NAME is in lower case. */
bool settings_file_is_site_section(const char *name);

/* SETTING_COUNT for a key that is none. */
enum setting settings_file_setting(const char *key);

/* The dialect keeps quotes and a comment after a value. This drops them, for a duration or a choice, where
 * they can mean nothing else. The caller frees it. */
char *settings_file_bare_value(const char *text);
