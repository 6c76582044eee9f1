/* What users ask of rented nodes. Each call lies in a request's transaction, after which the
 * caller reloads the pool. */
#pragma once

#include "src/queue/rental/rental.h"
#include "src/queue/requests/requests.h"

/* The rented node with this name or address, or NULL. RENTAL and HOST may be NULL. */
struct rented_node *rental_requests_find(const struct rental *rental, const char *host);

/* For yasetnode's CHANGE of NODE, before the pool does its part. */
bool rental_requests_change(struct rental *rental, struct request *request, struct rented_node *node,
                            const char *change, GError **error);

/* yanodes --dry-run and --return-idle. RENTAL may be NULL. */
bool rental_requests_dry_run(struct rental *rental, struct request *request, GError **error);
bool rental_requests_return_idle(struct rental *rental, struct request *request, GError **error);
