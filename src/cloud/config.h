/* One cloud's configuration, from [cloud.NAME] or from yascheduler's [clouds]. */
#pragma once

#include "src/base/ini.h"
#include "src/cloud/fleet.h"

struct cloud_config {
    char *name;
    const struct provider_kind *kind;
    char **command; /* the provider's program, with any arguments */
    struct cloud_policy policy;
    char *user, *jump_user, *jump_host; /* each may be NULL */
    char *setup;                        /* a shell command for each new node, or NULL */
    json_t *settings;                   /* strings for the provider, secrets among them: never show it */
};

/* With PROVIDER's defaults. */
struct cloud_config *cloud_config_new(const char *name, const char *provider, GError **error);
void cloud_config_free(void *pointer);

/* Takes ENTRY of SECTION as the value of KEY. An empty value leaves the default; an unknown key is added to
 * WARNINGS. Errors name the file and line, and never show a secret. */
bool cloud_config_take(struct cloud_config *config, const char *key, const struct ini *ini,
                       const struct ini_section *section, const struct ini_entry *entry, GPtrArray *warnings,
                       GError **error);

/* Whether nothing required is missing. */
bool cloud_config_check(const struct cloud_config *config, GError **error);

/* Adds each [cloud.NAME] to CLOUDS, an array that frees with cloud_config_free, in place of any of that name.
 */
bool cloud_config_read(const struct ini *ini, GPtrArray *clouds, GPtrArray *warnings, GError **error);

/* The same for the site's and then the user's yawatch.conf. */
bool cloud_config_load(GPtrArray *clouds, GPtrArray *warnings, GError **error);

/* ID, ID_LIKE and VERSION_ID of a new node's os-release, where its image's name tells them; else NULL. */
json_t *cloud_config_release(const struct cloud_config *config);

/* The values that no message may hold. The caller frees them. */
char **cloud_config_secrets(const struct cloud_config *config);
