/* What users ask of rented nodes. Each call lies in a request's transaction. */
#pragma once

#include "src/queue/rental/rental.h"
#include "src/queue/requests.h"

/* The rented node with this name or address, or NULL. RENTAL and HOST may be NULL. */
struct rented_node *rental_requests_find(const struct rental *rental, const char *host);

/* For yasetnode's CHANGE of NODE, before the pool does its part. */
bool rental_requests_change(struct request *request, struct rented_node *node, const char *change,
                            GError **error);
