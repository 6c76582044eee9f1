/* The backend for the queue's own host. backend.h has the contract of each call. */
#pragma once

#include "src/backends/backend.h"

pid_t local_start(const struct attempt *attempt, const struct launch *launch, GError **error);
enum record_state local_check(const struct attempt *attempt, json_t **result, GError **error);
json_t *local_explain_loss(const struct attempt *attempt, GError **error);
pid_t local_sweep(const struct attempt *attempt, GError **error);
