#include "src/queue/pool/stored_nodes.h"

#include <inttypes.h>

#include "src/base/error.h"
#include "src/queue/transfer/access.h"

bool stored_nodes_add(const struct pool *pool, json_t *access, int cores, int cores_limit, GError **error)
{
    const struct queue *queue = pool->queue;
    if (!json_get_text(access, "folder"))
        json_object_set_new(access, "folder", json_text(queue->config.node_folder));
    if (!access_check(access, error))
        return false;
    g_auto(Node) node = {0};
    if (store_get_node(queue->store, json_get_text(access, "host"), &node))
        return error_set(error, "%s is in the pool already", node.name);
    if (pool->nodes->len >= POOL_MOST_NODES)
        return error_set(error, "the pool holds at most %d nodes", POOL_MOST_NODES);
    node = (struct node){
        .name = g_strdup(json_get_text(access, "host")),
        .key = g_strdup_printf("%08x%08x", g_random_int(), g_random_int()),
        .access = json_incref(access),
        .cores_limit = cores_limit,
        .added_us = g_get_real_time(),
        .cores = cores,
    };
    store_put_node(queue->store, &node);
    return true;
}

bool stored_nodes_set_mode(struct store *store, const char *name, enum node_mode mode)
{
    g_auto(Node) node = {0};
    if (!store_get_node(store, name, &node))
        return false;
    node.mode = mode;
    if (mode == NODE_ENABLED) {
        g_clear_pointer(&node.quarantine, g_free);
        json_array_clear(node.stalls);
    }
    store_put_node(store, &node);
    return true;
}

/* An error of the job's own says nothing of the node. */
static bool is_stall(const json_t *result)
{
    enum verdict verdict = verdict_from_name(json_get_text(result, "verdict"));
    return verdict != VERDICT_LOST &&
           verdict_allows_rerun(verdict, verdict_cause_from_name(json_get_text(result, "cause")), false);
}

static char *describe_stalls(const json_t *stalls)
{
    GString *text = g_string_new("stalled here, with none completed in between: job");
    for (size_t i = 0; i < json_array_size(stalls); i++)
        g_string_append_printf(text, "%s %" JSON_INTEGER_FORMAT,
                               i                             ? ","
                               : json_array_size(stalls) > 1 ? "s"
                                                             : "",
                               json_integer_value(json_array_get(stalls, i)));
    return g_string_free(text, FALSE);
}

bool stored_nodes_judge(const struct queue *queue, const struct attempt *attempt, const json_t *result)
{
    g_auto(Node) node = {0};
    int limit = queue->config.quarantine_after;
    if (!limit || !store_get_node(queue->store, attempt->host, &node) || node.quarantine)
        return false;
    if (is_stall(result)) {
        for (size_t i = 0; i < json_array_size(node.stalls); i++)
            if (json_integer_value(json_array_get(node.stalls, i)) == attempt->job)
                return false;
        node.stalls = node.stalls ? node.stalls : json_array();
        json_array_append_new(node.stalls, json_integer(attempt->job));
        if (json_array_size(node.stalls) >= (size_t)limit)
            node.quarantine = describe_stalls(node.stalls);
    } else if (verdict_from_name(json_get_text(result, "verdict")) == VERDICT_COMPLETED &&
               json_array_size(node.stalls) > 0) {
        json_array_clear(node.stalls);
    } else {
        return false;
    }
    store_put_node(queue->store, &node);
    return true;
}
