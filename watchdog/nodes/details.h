/* The ranks of all nodes in one list, for a status or a report. */
#pragma once

#include "src/record/json.h"
#include "watchdog/evidence/summary.h"

/* A node's part: every rank's status, and at most MOST of the entries in RANKS, the unusual ones first. */
json_t *details_of_node(const struct summary *summary, const json_t *ranks, size_t most);

/* Replaces EVIDENCE's ranks and suspects with those of the whole job. LOCAL is NULL when the head has no
 * rank of its own; NODES holds each node's part. Returns the views of all ranks, which the caller frees. */
GArray *details_merge(json_t *evidence, const struct summary *local, const json_t *nodes, bool quiet);
