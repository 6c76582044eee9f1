/* What Slurm says of a job when it is asked from outside, as on a login node. These calls wait for it. */
#pragma once

#include "launchers/reach.h"

struct slurm_job {
    char *name;       /* as squeue shows it, such as 120_3 */
    GPtrArray *ids;   /* the numbers of its components, ending in NULL; most jobs have one */
    GPtrArray *steps; /* of struct reach_part: ours, which reach all its nodes */
};

/* The running job of our user's that TEXT names. Otherwise NULL, and ERROR says what it is instead. */
struct slurm_job *slurm_job_find(const char *text, GError **error);
void slurm_job_free(struct slurm_job *job);

/* Asks again. */
bool slurm_job_still_runs(const struct slurm_job *job, GError **error);

/* The files for its output and errors, which need not exist on this host. The caller frees them. */
char **slurm_job_output_files(const struct slurm_job *job);

typedef struct slurm_job SlurmJob;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlurmJob, slurm_job_free)
