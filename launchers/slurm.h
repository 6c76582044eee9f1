/* What Slurm's environment says of the allocation, and the step of ours that reaches its nodes. */
#pragma once

#include "launchers/reach.h"

/* The answer is that of `srun --version`. */
bool slurm_plan_steps(const struct reach *reach, char *const *answer, char **environment, GPtrArray *parts,
                      GError **error);

/* Whether that ANSWER shows a Slurm in which a step of ours takes nothing from the job's own. */
bool slurm_can_overlap(char *const *answer, GError **error);

/* Adds such a step, which does not end when one of its NODES fails. OPTIONS are for srun. */
void slurm_add_step(GPtrArray *parts, int nodes, const char *const *options, char **environment);

/* The ids of a heterogeneous job's components, joined by "+"; NULL for any other job. The caller frees it. */
char *slurm_component_ids(char **environment);

/* What names this job alone to scontrol and squeue, or NULL outside an allocation. The caller frees it. */
char *slurm_own_job(char **environment);
