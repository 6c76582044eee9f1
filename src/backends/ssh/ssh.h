/* The backend for the pool: nodes that are reached over ssh, the user's own and rented ones. An attempt is a
 * local one of its node. backend.h has the contract of each call. */
#pragma once

#include "src/backends/backend.h"

extern const struct backend_service ssh_service;

enum record_state ssh_check(const struct attempt *attempt, json_t **result, GError **error);
bool ssh_cancel(const struct attempt *attempt, GError **error);
json_t *ssh_status(const struct attempt *attempt);
void ssh_describe(const struct attempt *attempt, json_t *entry);
