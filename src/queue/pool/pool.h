/* The nodes that the queue reaches over ssh, and what it knows of them. Nothing here blocks.
 *
 * The store has the say on which nodes there are: change it with stored_nodes.h in a transaction, then call
 * pool_reload. */
#pragma once

#include "src/queue/queue.h"

#define POOL_MOST_NODES 500

struct pool_node {
    struct node stored;
    struct pool *pool;
    GPtrArray *attempts;   /* of struct remote: those whose results are not safely home */
    int64_t idle_since_us; /* when the last of them left, or when the queue learnt of the node */

    struct contact *contact; /* or NULL between connections */
    json_t *greeting;        /* the agent's latest, or NULL */
    bool alive;              /* else unknown */
    bool lost;               /* unknown for so long that it is given up on, until it comes back */
    bool full;               /* its disk */
    bool unsaved;            /* what was last seen of it */
    int failures;            /* of connections, since it was last alive */
    char *refusal;           /* why it turned an attempt away, while it rests for that; or NULL */
    int refusals;            /* in a row */

    /* By the monotonic clock. */
    int64_t heard_us;
    int64_t unknown_us;
    int64_t connect_us;
    int64_t rested_us;
};

struct pool {
    struct queue *queue;
    GPtrArray *nodes;   /* of struct pool_node, the oldest first */
    char *ssh_agent;    /* the socket of the latest client that had one, or NULL */
    int64_t cut_off_us; /* when no node was alive last, by the monotonic clock */
    bool behind;        /* the store, after a reload that failed */
    unsigned timer;
};

struct pool *pool_open(struct queue *queue, GError **error);
/* After the attempts are detached. Jobs on the nodes go on. */
void pool_close(struct pool *pool);

bool pool_reload(struct pool *pool, GError **error);

/* NULL for an unknown name. */
struct pool_node *pool_find(const struct pool *pool, const char *name);

/* Connects, gives up on nodes, and removes those that may leave. Once a round, outside any transaction. */
void pool_tend(struct pool *pool);

/* The queue outlives the login that started it, and that login's agent. Takes SOCKET. */
void pool_set_ssh_agent(struct pool *pool, char *socket);

/* NODE is stored as leaving: it starts no more jobs, even if the reload fails. */
void pool_mark_leaving(struct pool_node *node);

/* Ends each of NODE's attempts as lost, without waiting for it any longer. */
void pool_give_up(struct pool_node *node);

/* The same, and NODE is lost until it comes back. */
void pool_lose(struct pool_node *node);

/* Why NODE starts no job now, in a word or two; or NULL. */
const char *pool_obstacle(const struct pool_node *node);

int pool_free_cores(const struct pool_node *node);
