/* The head's links to the supervisors on the job's nodes. It makes those that the job's starters call for,
 * makes them again when they break, and tells the roster which nodes are unreachable. */
#pragma once

#include "watchdog/loop/events.h"
#include "watchdog/loop/session.h"
#include "watchdog/nodes/roster.h"
#include "watchdog/nodes/starters.h"

struct routes;

struct routes_listener {
    /* MESSAGE is NULL when it was garbled, and when the node's supervisor has ended. */
    void (*on_message)(struct node *node, json_t *message, void *context);
    /* It takes over WHY. NODE is NULL for a whole allocation. LASTING: this will hardly mend by itself. */
    void (*on_trouble)(struct node *node, char *why, bool lasting, void *context);
    void *context;
};

struct routes *routes_new(const struct session *session, struct events *events, struct roster *roster,
                          struct routes_listener listener);
void routes_free(struct routes *routes);

/* From now on the job's nodes are those of PLAN, whatever the starters are. PLAN must outlive ROUTES. */
void routes_fix_plan(struct routes *routes, const GPtrArray *plan);

/* Call it in each round. Marks the nodes that the job uses now as wanted. */
void routes_update(struct routes *routes, const struct starters *starters);
bool routes_exist(const struct routes *routes);

/* Whether every node of the allocation that STARTERS use is in sight, since ranks may run on any. */
bool routes_cover(const struct routes *routes, const struct starters *starters, int64_t now_us);

void routes_listen(struct routes *routes);

/* Takes over REQUEST. With CONNECT, links that are down are tried again when that is due. */
void routes_tell(struct routes *routes, json_t *request, bool connect);

/* Whether one of a scheduler's commands still runs for us. Killed, it would show as a failure in the
 * accounts. */
bool routes_use_scheduler(const struct routes *routes);
