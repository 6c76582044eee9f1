#include "src/queue/pool/remote.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/agent/agent.h"
#include "src/queue/pool/contact.h"
#include "src/queue/pool/order.h"

#define FIRST_REST_US (5 * SECOND_US)
#define MOST_REST_DOUBLINGS 9

struct remote *remote_new(struct pool *pool, const struct attempt *attempt, int cores)
{
    struct remote *remote = g_new(struct remote, 1);
    *remote = (struct remote){attempt, pool_find(pool, attempt->host), .cores = cores};
    if (remote->node)
        g_ptr_array_add(remote->node->attempts, remote);
    else
        remote->result = backend_result(attempt, VERDICT_LOST, "its node has left the pool");
    return remote;
}

void remote_free(struct remote *remote)
{
    if (remote->node)
        g_ptr_array_remove(remote->node->attempts, remote);
    json_decref(remote->status);
    json_decref(remote->result);
    g_free(remote->cpus);
    g_free(remote->trouble);
    g_free(remote);
}

void remote_cancel(struct remote *remote)
{
    remote->cancelled = true;
}

void remote_forget_courier(struct remote *remote)
{
    remote->ordered = remote->cancel_sent = false;
}

bool remote_awaits_order(const struct pool_node *node)
{
    for (unsigned i = 0; i < node->attempts->len; i++) {
        const struct remote *remote = node->attempts->pdata[i];
        if (!remote->ordered && !remote->result)
            return true;
    }
    return false;
}

const char *remote_name(const struct remote *remote)
{
    return strrchr(remote->attempt->folder, '/') + 1;
}

static void tell(const struct remote *remote, const char *key, json_t *value)
{
    contact_tell(remote->node, json_pack("{ss so}", "name", remote_name(remote), key, value));
}

void remote_abandon(struct remote *remote, enum verdict verdict, const char *why)
{
    if (remote->result)
        return;
    contact_cut(remote->node);
    remote->result = backend_result(remote->attempt, verdict, why);
}

void remote_advance(struct remote *remote, GError **error)
{
    struct pool_node *node = remote->node;
    if (remote->result)
        return;
    if (remote->cancelled && contact_is_out(node)) {
        remote_abandon(remote, VERDICT_CANCELLED, "its node is unknown; it is ended when that comes back");
        return;
    }
    if (node->contact && remote->cancelled && !remote->cancel_sent) {
        tell(remote, "cancel", json_true());
        remote->cancel_sent = true;
    }
    if (node->alive && !remote->ordered) {
        json_t *order = order_make(node->pool->queue, remote->attempt, node_cores(&node->stored), error);
        if (!order)
            return;
        json_object_set(order, "skip_setup", json_object_get(node->stored.access, "skip_setup"));
        tell(remote, "order", order);
        remote->ordered = true;
        g_clear_pointer(&remote->trouble, g_free);
    }
    if (node->stored.trouble)
        error_set(error, "its node %s is unknown; see yanodes -l", node->stored.name);
    else if (remote->trouble && remote->ended)
        error_set(error, "it has ended, and its outputs wait on %s: %s", node->stored.name, remote->trouble);
    else if (remote->trouble)
        error_set(error, "%s", remote->trouble);
}

static void take_result(struct remote *remote, json_t *result)
{
    struct pool_node *node = remote->node;
    remote->result = json_incref(result);
    json_object_set_new(result, "attempt", json_integer(remote->attempt->number));
    json_object_set_new(result, "host", json_text(node->stored.name));
    if (!json_is_true(json_object_get(result, "turned_away"))) {
        node->refusals = 0;
    } else if (!node->refusal) {
        node->refusal = g_strdup(json_string_value(json_array_get(json_object_get(result, "diagnosis"), 0)));
        node->rested_us = g_get_monotonic_time() + (FIRST_REST_US << node->refusals);
        node->refusals = MIN(node->refusals + 1, MOST_REST_DOUBLINGS);
    }
}

void remote_hear(struct pool_node *node, const json_t *message)
{
    struct remote *remote = NULL;
    for (unsigned i = 0; !remote && i < node->attempts->len; i++)
        if (g_strcmp0(remote_name(node->attempts->pdata[i]), json_get_text(message, "name")) == 0)
            remote = node->attempts->pdata[i];
    if (!remote || remote->result)
        return;
    if (json_is_object(json_object_get(message, "status"))) {
        json_decref(remote->status);
        remote->status = json_incref(json_object_get(message, "status"));
        g_free(remote->cpus);
        remote->cpus = g_strdup(json_get_text(message, "cpus"));
        return;
    }
    g_free(remote->trouble);
    remote->trouble = g_strdup(json_get_text(message, "trouble"));
    if (json_is_true(json_object_get(message, "ended")) && !remote->ended) {
        remote->ended = true;
        g_clear_pointer(&remote->status, json_decref);
        g_clear_pointer(&remote->cpus, g_free);
        queue_note_change(node->pool->queue);
    }
    if (json_is_object(json_object_get(message, "result")))
        take_result(remote, json_object_get(message, "result"));
    queue_wake(node->pool->queue);
}

void remote_release(struct remote *remote)
{
    if (!remote->node)
        return;
    tell(remote, "drop", json_true());
    remote->node->idle_since_us = g_get_real_time();
}

void remote_describe(const struct remote *remote, json_t *entry)
{
    const struct pool_node *node = remote->node;
    if (!node)
        return;
    const char *place = json_get_text(node->greeting, "folder");
    g_autofree char *folder = place ? g_build_filename(place, remote_name(remote), AGENT_WORK, NULL) : NULL;
    json_object_set_new(entry, "node_folder", json_text(folder));
    json_object_set_new(entry, "node_user", json_text(json_get_text(node->greeting, "user")));
    json_object_set_new(entry, "cpus", json_text(remote->cpus));
    if (!remote->cores)
        json_object_set_new(entry, "cores", json_integer(node_cores(&node->stored)));
}
