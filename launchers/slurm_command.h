/* Runs Slurm's commands so that a user's variables cannot change their answers. */
#pragma once

#include <glib.h>

/* Ours, without the user's filters and formats and without the allocation that we may run in. The variables
 * that lead to the controller stay. The caller frees it. */
char **slurm_command_environment(void);

/* Waits for ARGV in that environment. Gives the lines of its output, or NULL. The caller frees them. */
char **slurm_command_lines(const char *const *argv, GError **error);
