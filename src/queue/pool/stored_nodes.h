/* Every change to the stored nodes. Each call lies in the caller's transaction, after which pool_reload makes
 * it take effect. */
#pragma once

#include "src/queue/pool/pool.h"

/* The node need not be up yet: the queue connects, installs and counts its cores once it can. CORES may be 0
 * until then. An ACCESS without a folder gets the configured one. */
bool stored_nodes_add(const struct pool *pool, json_t *access, int cores, int cores_limit, GError **error);

/* NODE_ENABLED ends a quarantine too. False for an unknown name. */
bool stored_nodes_set_mode(struct store *store, const char *name, enum node_mode mode);

/* Counts an attempt's RESULT for or against its node. Gives whether that changed the node. */
bool stored_nodes_judge(const struct queue *queue, const struct attempt *attempt, const json_t *result);
