/* An attempt in the pool, as the queue sees it: its node's courier gets the order, and sends word of it. */
#pragma once

#include "src/queue/pool/pool.h"

struct remote {
    const struct attempt *attempt;
    struct pool_node *node; /* NULL if that has left the pool; then it has its result */
    int cores;              /* 0 for all */
    bool cancelled;
    bool ended; /* on its node, where only its outputs wait; it holds no cores */

    /* What the node's present courier was told. */
    bool ordered;
    bool cancel_sent;

    json_t *status;
    char *cpus;
    char *trouble;
    json_t *result;
};

/* Puts ATTEMPT, which outlives the result, on the node that it names. */
struct remote *remote_new(struct pool *pool, const struct attempt *attempt, int cores);
void remote_free(struct remote *remote);

/* Of the attempt's folder, on the node as here. */
const char *remote_name(const struct remote *remote);

/* Takes the next step, towards its result. ERROR gets what holds the attempt up. */
void remote_advance(struct remote *remote, GError **error);
void remote_cancel(struct remote *remote);

/* Takes in what NODE's courier says of an attempt. */
void remote_hear(struct pool_node *node, const json_t *message);

/* The next courier is told all anew. */
void remote_forget_courier(struct remote *remote);

/* Whether one of NODE's attempts still has to be ordered. */
bool remote_awaits_order(const struct pool_node *node);

/* Ends it without its node's word, unless it has a result. Nothing of it comes home afterwards. */
void remote_abandon(struct remote *remote, enum verdict verdict, const char *why);

/* Once the result is stored: the node may remove the attempt. */
void remote_release(struct remote *remote);

/* Adds to a running job's ENTRY of a listing. */
void remote_describe(const struct remote *remote, json_t *entry);
