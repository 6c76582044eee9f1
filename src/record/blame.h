/* The node that the evidence of an attempt on several nodes points to. Each gives NULL if there is no single
 * one. EVIDENCE is a report's attempt. */
#pragma once

#include "src/record/json.h"

const char *blame_host_of_suspects(const json_t *evidence);

/* That the standing errors name. */
const char *blame_host_of_errors(const json_t *evidence);

/* The one that a rerun should avoid: one that went out of sight, or else either of those. */
const char *blame_host(const json_t *evidence);
