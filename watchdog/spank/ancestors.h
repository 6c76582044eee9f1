/* Puts our processes between slurmstepd and the job, since under Yama only an ancestor may read stacks:
 *
 *     slurmstepd - task - yawatch - yakeeper - the batch script
 *
 * They are forked first and execute their programs later, so the job waits for neither, and needs neither. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct ancestors_plan {
    char supervisor[PATH_MAX];
    char keeper[PATH_MAX];
    char **supervisor_environment;
    char **keeper_environment;
    char *marker;
    char *script;
};

/* Returns true in a new process, which is to become the job. If none could be made, it returns false in the
 * calling one, with errno set and nothing changed. */
bool ancestors_insert(const struct ancestors_plan *plan);
