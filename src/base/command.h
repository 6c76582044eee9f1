/* Runs another program to its end, for its answer. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct command_end {
    char *output;
    char *complaint; /* its standard error */
    int wait_status;
};

/* Fails only if it cannot be started. The caller frees END's strings. The rest is as for command_output. */
bool command_run(const char *const *argv, char **environment, unsigned seconds, struct command_end *end,
                 GError **error);

/* Its output; or NULL, with its own words in ERROR. It is killed after SECONDS, unless that is 0.
 * ENVIRONMENT, whose PATH finds it, may be NULL for ours. */
char *command_output(const char *const *argv, char **environment, unsigned seconds, GError **error);
