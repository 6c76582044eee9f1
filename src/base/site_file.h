/* The [site] sections of the site's file: what becomes of a batch job that Slurm's plugin hands to us. */
#pragma once

#include "src/base/settings.h"

/* In rising order of strictness. */
enum site_mode {
    SITE_OFF,
    SITE_DRY_RUN,
    SITE_KILL,
};

struct site_policy {
    bool is_stated; /* the file has such sections */
    enum site_mode mode;
    bool is_quiet; /* the job's output hears nothing of a dry run */
    bool allows_opting_out;
    bool allows_windows;
};

/* Reads the site's file into SETTINGS and POLICY, for the user that we run as and the job of our environment.
 */
bool site_file_load(struct settings *settings, struct site_policy *policy, GPtrArray *warnings,
                    GError **error);

/* Applies the job's own settings, such as "off" or "stall=2h". Those that the site does not allow are passed
 * over, and after one that cannot be understood the job is not killed. Both kinds are added to COMPLAINTS. */
void site_file_apply_options(struct settings *settings, struct site_policy *policy, const char *options,
                             GPtrArray *complaints);

/* Whether the file at this moment spares the job. One that cannot be read does, with ERROR set. */
bool site_file_spares(GError **error);

const char *site_file_mode_name(enum site_mode mode);
