/* What the parts of the Slurm backend share. The caller frees each result. */
#pragma once

#include "src/backends/backend.h"

/* Slurm's id of the one batch job that may run the attempt, or SLURM_NO_JOB once none may. */
#define SLURM_JOB_LINK "slurm-job"
#define SLURM_NO_JOB "none"
/* The variables that lead to the submitter's Slurm, a line each. */
#define SLURM_ACCESS_FILE "slurm-access"
/* When the attempt was cancelled, in microseconds. */
#define SLURM_CANCEL_LINK "slurm-cancel"
/* Slurm's last word: "state", "reason" and "trouble", and the "time" since when they hold. */
#define SLURM_FINDING_FILE "slurm-finding.json"

/* States of our own: the controller denies knowing the id, or has never listed the name. */
#define SLURM_FORGOTTEN "FORGOTTEN"
#define SLURM_UNSUBMITTED "UNSUBMITTED"

/* The batch job's name, which follows from what was committed. No other job has it. */
char *slurm_job_name(const struct attempt *attempt);

/* NULL before the first inquiry. */
json_t *slurm_read_finding(const struct attempt *attempt);
double slurm_finding_age(const json_t *finding);

/* What STATE makes of an attempt that recorded no end; VERDICT_NONE unless the batch job is over. */
enum verdict slurm_verdict(const char *state);

/* Seconds since the attempt was cancelled, or -1. */
double slurm_cancel_age(const struct attempt *attempt);
