/* The Slurm allocation that we run in, if any. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

bool allocation_exists(void);

/* How often Slurm has started the job before. */
int allocation_restarts(void);

/* DURATION_OFF when there is no limit, or Slurm does not say. */
int64_t allocation_time_left(void);

/* Hands the job back to Slurm, whose SIGTERM follows within milliseconds. */
bool allocation_requeue(GError **error);
