/* Rents nodes for the pool's waiting jobs, and returns them: src/cloud's planner, wired to the queue. Nothing
 * here blocks once it is open.
 *
 * A rented node joins the pool under its server's name when it is set up, and leaves it once it is drained.
 */
#pragma once

#include "src/cloud/provider.h"
#include "src/queue/pool/pool.h"

/* What this queue has to do with one cloud; its index is the fleet's. */
struct cloud_state {
    const struct cloud_config *config; /* NULL if it is no longer configured */
    json_t *release;                   /* the os-release of its newest node or its image; or NULL */
    int64_t heard_since_us;            /* monotonic: since when its lists have all succeeded, or 0 */
};

struct rental {
    struct queue *queue;
    struct pool *pool;
    GPtrArray *configs; /* of struct cloud_config */
    struct cloud_state cloud_states[FLEET_MOST_CLOUDS];
    char *public_key;

    struct fleet *fleet;
    json_t *committed;       /* the fleet as it is on disk, or NULL */
    GHashTable *arrivals;    /* the names of nodes that are ready, and not in the pool yet */
    struct backlog *backlog; /* of the latest plan */
    GPtrArray *operations;   /* calls and set-ups under way */
    bool failing;            /* to commit */

    int64_t opened_us;
    int64_t rested_us; /* monotonic: no plan before this */
    unsigned timer;
};

/* OPENED gets NULL if no cloud is configured and nothing is rented. It needs closing even after a failure. */
bool rental_open(struct pool *pool, struct rental **opened, GPtrArray *warnings, GError **error);
/* Commits what was heard since the last plan. Calls to providers run to their end, and the next queue learns
 * of their effects. */
void rental_close(struct rental *rental);

/* Plans, commits and then acts. Once a round, after jobs were started, outside any transaction. */
void rental_tend(struct rental *rental);
