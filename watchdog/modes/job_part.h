/* The node's side of --job: its part of a Slurm job that was started without us. IDS name that job. */
#pragma once

#include "watchdog/watch/watch.h"

/* It has found the job's processes and read their old output, so that neither will pass for progress. */
struct watch *job_part_watch(const struct session *session, struct events *events, char *const *ids);

/* Adopts what has started since. */
void job_part_search(struct watch *watch, char *const *ids);

/* What the head must know besides the digest. */
json_t *job_part_facts(const struct watch *watch);
