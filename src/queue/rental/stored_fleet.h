/* The fleet on disk, and the pool's nodes kept in step with it. */
#pragma once

#include "src/queue/rental/rental.h"

/* The stored fleet, or a new one. */
struct fleet *stored_fleet_load(const struct queue *queue, GError **error);

/* Stores FLEET, has its new nodes join the pool and its drained ones leave, all or nothing. */
bool stored_fleet_commit(struct rental *rental, struct fleet *fleet, GError **error);

/* The names of the nodes that may be costing money, on one line; or NULL for none. It needs no running queue.
 * The caller frees it. */
char *stored_fleet_read_reminder(const struct home *home);
