/* Hands a job back to Slurm. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The nodes for the job's next run to avoid, with HOST added to them; or NULL if Slurm could then never start
 * it. The caller frees it. */
char *requeue_nodes_to_avoid(const char *host);

/* AVOIDED may be NULL. Slurm's SIGTERM follows within milliseconds. */
bool requeue_job(const char *avoided, GError **error);
