/* The Slurm allocation that we run in, if any. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "src/record/json.h"

bool allocation_exists(void);

/* How often Slurm has started the job before. */
int allocation_restarts(void);

/* DURATION_OFF when there is no limit, or Slurm does not say. */
int64_t allocation_time_left(void);

/* As its owner knows it, such as 120_3 for a task of an array; or NULL. The caller frees it. */
char *allocation_id(void);

/* What names this job alone to scontrol and squeue. The caller frees it. */
char *allocation_own_job(void);

/* The report's "job". Outside an allocation, most of it is null. */
json_t *allocation_describe(void);
