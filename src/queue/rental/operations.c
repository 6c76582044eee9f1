#include "src/queue/rental/operations.h"

#include <string.h>

#include "src/cloud/results.h"
#include "src/queue/metrics.h"
#include "src/queue/pool/contact.h"
#include "src/queue/rental/keys.h"
#include "src/queue/rental/setup.h"
#include "src/queue/transfer/access.h"

struct operation {
    struct rental *rental;
    struct action action;
    int64_t began_us; /* monotonic */
    struct provider_call *call;
    struct setup *setup;
};

static void finish(struct operation *operation)
{
    struct queue *queue = operation->rental->queue;
    g_ptr_array_remove_fast(operation->rental->operations, operation);
    g_free(operation);
    metrics_touch(queue->metrics);
    queue_wake(queue);
}

/* The pool waits for its only node for ever, as the fault may be in our own link. A provider that answers
 * shows that it is not, and may know that the server is gone. */
static void give_up_on_silent_nodes(const struct operation *list)
{
    const struct rental *rental = list->rental;
    const struct cloud *cloud = fleet_cloud(rental->fleet, list->action.cloud);
    for (unsigned i = 0; i < rental->fleet->nodes->len; i++) {
        const struct rented_node *rented = fleet_node(rental->fleet, i);
        struct pool_node *node = pool_find(rental->pool, rented->name);
        if (rented->cloud != list->action.cloud || !node || node->lost || !contact_is_out(node))
            continue;
        int64_t silent_us =
            list->began_us - MAX(node->unknown_us, rental->cloud_states[rented->cloud].heard_since_us);
        bool vanished =
            rented->missing_us && cloud->list_began_us >= rented->missing_us + cloud->policy.lag_us;
        if (vanished || silent_us >= rental->queue->config.lost_after_us)
            pool_lose(node);
    }
}

static void hear_list(const struct operation *operation, const struct reply *reply)
{
    struct rental *rental = operation->rental;
    struct cloud_state *state = &rental->cloud_states[operation->action.cloud];
    const struct cloud *cloud = fleet_cloud(rental->fleet, operation->action.cloud);
    g_autofree char *earlier = g_strdup(cloud->list_trouble);
    /* A dry run may be waiting for the first. */
    if (cloud->list_ended_us == 0)
        queue_note_change(rental->queue);
    results_listed(rental->fleet, operation->action.cloud, reply, g_get_real_time());
    if (strcmp(earlier, cloud->list_trouble) != 0)
        log_write(rental->queue->log, "%s: %s", cloud->name,
                  cloud->list_failures ? cloud->list_trouble : "its servers are listed again");
    if (cloud->list_failures) {
        state->heard_since_us = 0;
        return;
    }
    if (!state->heard_since_us)
        state->heard_since_us = g_get_monotonic_time();
    give_up_on_silent_nodes(operation);
}

static void on_reply(const struct action *action, const struct reply *reply, void *context)
{
    struct operation *operation = context;
    struct rental *rental = operation->rental;
    if (action->kind == ACTION_LIST) {
        hear_list(operation, reply);
    } else {
        bool creates = action->kind == ACTION_CREATE;
        if (reply->outcome == REPLY_DONE)
            log_write(rental->queue->log, "node %s: %s", action->node, creates ? "created" : "deleted");
        else
            log_write(rental->queue->log, "node %s: cannot %s it: %s", action->node,
                      creates ? "create" : "delete", reply->message);
        (creates ? results_created : results_deleted)(rental->fleet, action->node, reply, g_get_real_time());
    }
    finish(operation);
}

static void on_set_up(int cores, const char *failure, void *context)
{
    struct operation *operation = context;
    struct rental *rental = operation->rental;
    const char *name = operation->action.node;
    const struct rented_node *node = fleet_find(rental->fleet, name);
    g_auto(GStrv) secrets = cloud_config_secrets(rental->cloud_states[operation->action.cloud].config);
    struct reply cleaned = {0};
    reply_set_unknown(&cleaned, failure ? failure : "", secrets);
    if (node && node->phase == NODE_BOOTING && !failure) {
        log_write(rental->queue->log, "node %s: set up, with %d cores", name, cores);
        g_hash_table_add(rental->arrivals, g_strdup(name));
    } else if (node && node->phase == NODE_BOOTING && strcmp(node->note, cleaned.message) != 0) {
        log_write(rental->queue->log, "node %s: not set up yet: %s", name, cleaned.message);
    }
    results_set_up(rental->fleet, name, cores, failure ? cleaned.message : NULL, g_get_real_time());
    finish(operation);
}

static void set_up(struct operation *operation, const struct cloud_config *config)
{
    const struct queue *queue = operation->rental->queue;
    const struct rented_node *node = fleet_find(operation->rental->fleet, operation->action.node);
    g_autoptr(json_t) access = keys_access(queue->home, config, node);
    g_autoptr(GError) error = NULL;
    json_object_set_new(access, "folder", json_text(queue->config.node_folder));
    /* Until a login works, the address may still be its last holder's, and the image may replace its keys. */
    keys_forget(queue->home, node->name);
    if (access_check(access, &error))
        operation->setup = setup_start(queue->home, access, config->setup, on_set_up, operation, &error);
    if (error)
        on_set_up(0, error->message, operation);
}

void operations_start(struct rental *rental, const struct action *action)
{
    if (action->kind != ACTION_LIST && action->kind != ACTION_SET_UP) {
        g_autofree char *line = planner_describe(rental->fleet, action);
        log_write(rental->queue->log, "%s", line);
    }
    if (action->kind == ACTION_DRAIN)
        return;
    const struct cloud_config *config = rental->cloud_states[action->cloud].config;
    struct operation *operation = g_new(struct operation, 1);
    *operation = (struct operation){rental, *action, .began_us = g_get_monotonic_time()};
    g_ptr_array_add(rental->operations, operation);
    if (action->kind == ACTION_SET_UP)
        set_up(operation, config);
    else
        operation->call =
            provider_start(config, rental->fleet, action, rental->public_key, on_reply, operation);
}

void operations_prune(struct rental *rental)
{
    for (unsigned i = rental->operations->len; i-- > 0;) {
        struct operation *operation = rental->operations->pdata[i];
        const struct rented_node *node = fleet_find(rental->fleet, operation->action.node);
        if (!operation->setup || (node && node->phase == NODE_BOOTING))
            continue;
        setup_cancel(operation->setup);
        on_set_up(0, "it is no longer wanted", operation);
    }
}

void operations_abandon(struct rental *rental)
{
    for (unsigned i = 0; i < rental->operations->len; i++) {
        struct operation *operation = rental->operations->pdata[i];
        if (operation->setup)
            setup_cancel(operation->setup);
        else
            provider_abandon(operation->call);
        g_free(operation);
    }
    g_ptr_array_set_size(rental->operations, 0);
}
