/* People hold nodes with a batch job that only sleeps, and work in it from outside, by srun --jobid or ssh.
 * That work is no descendant of the script, so a site's supervisor must ask before it calls the job stuck. */
#pragma once

#include "watchdog/probe/proc/proctree.h"

/* Why the job may be at work after all, or NULL. It asks Slurm, so call it seldom. */
const char *outside_work_find(const struct proctree *tree);
