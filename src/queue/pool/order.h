/* An attempt's order: all that a node's courier and agent need to know of it. */
#pragma once

#include "src/queue/queue.h"

/* For a node of NODE_CORES. Outside any transaction. */
json_t *order_make(const struct queue *queue, const struct attempt *attempt, int node_cores, GError **error);
