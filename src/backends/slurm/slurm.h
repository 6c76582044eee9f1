/* The backend that hands each attempt to Slurm as a batch job. backend.h has the contract of each call.
 *
 * Only children of the queue run Slurm's commands. They leave what they learn in the attempt's folder, where
 * a queue that starts anew finds it too. doc/maintainers/queue-files.md describes the files. */
#pragma once

#include "src/backends/backend.h"

/* Each is checked several times a second, and sites limit a user's jobs. */
#define SLURM_MOST_AT_ONCE 100

pid_t slurm_start(const struct attempt *attempt, const struct launch *launch, GError **error);
enum record_state slurm_check(const struct attempt *attempt, json_t **result, GError **error);
bool slurm_cancel(const struct attempt *attempt, GError **error);
pid_t slurm_inquire(const GPtrArray *attempts, GError **error);
void slurm_describe(const struct attempt *attempt, json_t *entry);
