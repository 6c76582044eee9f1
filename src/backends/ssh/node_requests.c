/* What yanodes and yasetnode ask. */
#include <string.h>

#include "src/backends/ssh/ssh_state.h"
#include "src/base/error.h"
#include "src/queue/lifecycle.h"
#include "src/queue/pool/remote.h"
#include "src/queue/pool/stored_nodes.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/rental/overview.h"
#include "src/queue/rental/rental_requests.h"

static json_t *list_jobs(struct store *store, const struct pool_node *node)
{
    json_t *jobs = json_array();
    for (unsigned i = 0; i < node->attempts->len; i++) {
        g_auto(Job) job = {0};
        if (store_get_job(store, ((struct remote *)node->attempts->pdata[i])->attempt->job, &job))
            json_array_append_new(
                jobs, json_pack("{sI so}", "id", (json_int_t)job.id, "label", json_text(job.label)));
    }
    return jobs;
}

static json_t *describe(struct store *store, const struct pool_node *node)
{
    const struct node *stored = &node->stored;
    const char *reason = stored->trouble      ? stored->trouble
                         : stored->quarantine ? stored->quarantine
                         : node->full         ? "no space is left in its folder"
                                              : node->refusal;
    json_t *entry =
        json_pack("{ss sb sb si si so so}", "state", pool_obstacle(node) ? pool_obstacle(node) : "alive",
                  "alive", node->alive, "enabled", stored->mode == NODE_ENABLED && !stored->quarantine,
                  "cores", node_cores(stored), "free_cores", pool_free_cores(node), "reason",
                  json_text(reason), "jobs", list_jobs(store, node));
    json_object_update_missing(entry, stored->access);
    json_object_set_new(entry, "cores_limit",
                        stored->cores_limit ? json_integer(stored->cores_limit) : json_null());
    json_object_set_new(entry, "system", json_text(json_get_text(node->greeting, "system")));
    json_object_set_new(entry, "quarantine", json_text(stored->quarantine));
    json_object_set_new(entry, "added", json_seconds(stored->added_us));
    json_object_set_new(entry, "unknown_since",
                        stored->trouble ? json_seconds(stored->trouble_since_us) : json_null());
    json_object_set_new(entry, "idle_since",
                        node->attempts->len ? json_null() : json_seconds(node->idle_since_us));
    return entry;
}

/* HOST, or the name of the rented node at that address. */
static const char *resolve(const struct ssh_state *ssh, const char *host)
{
    const struct rented_node *rented =
        pool_find(ssh->pool, host) ? NULL : rental_requests_find(ssh->rental, host);
    return rented ? rented->name : host;
}

/* A rented node that has not joined the pool yet, or has left it. */
static json_t *describe_outsider(const struct rented_node *node)
{
    return json_pack("{ss ss sb sb si si s[] so sn sn sn sn sn sn}", "host", node->name, "state",
                     fleet_phase_name(node->phase), "alive", false, "enabled", false, "cores", node->cores,
                     "free_cores", 0, "jobs", "added", json_seconds(node->ordered_us), "reason",
                     "cores_limit", "system", "quarantine", "unknown_since", "idle_since");
}

static void add_node(const struct request *request, json_t *nodes, json_t *entry,
                     const struct rented_node *rented)
{
    const struct ssh_state *ssh = request->backend_state;
    json_object_set_new(entry, "rented",
                        rented ? overview_node(ssh->rental->fleet, rented, request->now_us) : json_null());
    json_array_append_new(nodes, entry);
}

static bool list(struct request *request, G_GNUC_UNUSED GError **error)
{
    const struct queue *queue = request->queue;
    const struct ssh_state *ssh = request->backend_state;
    const struct fleet *fleet = ssh->rental ? ssh->rental->fleet : NULL;
    const char *host = resolve(ssh, json_get_text(request->body, "host"));
    json_t *nodes = json_array();
    for (unsigned i = 0; i < ssh->pool->nodes->len; i++) {
        const struct pool_node *node = ssh->pool->nodes->pdata[i];
        if (!host || strcmp(host, node->stored.name) == 0)
            add_node(request, nodes, describe(queue->store, node),
                     fleet ? fleet_find(fleet, node->stored.name) : NULL);
    }
    for (unsigned i = 0; fleet && i < fleet->nodes->len; i++) {
        const struct rented_node *node = fleet_node(fleet, i);
        /* yasetnode waits until a node is out of the list, which must not depend on its provider. */
        bool wanted = !host || (strcmp(host, node->name) == 0 &&
                                (node->phase <= NODE_READY || !fleet_cloud(fleet, node->cloud)->configured));
        if (wanted && !pool_find(ssh->pool, node->name))
            add_node(request, nodes, describe_outsider(node), node);
    }
    overview_add_clouds(ssh->rental, request->reply, request->now_us);
    json_object_set_new(request->reply, "nodes", nodes);
    json_object_set_new(request->reply, "folder", json_text(queue->config.node_folder));
    return true;
}

static int read_cores(const struct request *request, const char *key)
{
    return (int)CLAMP(wire_integer(request->body, key), 0, SPEC_MOST_CORES);
}

static void reload_pool(const struct request *request)
{
    pool_reload(((struct ssh_state *)request->backend_state)->pool, NULL);
}

static void give_up_on_node(const struct request *request)
{
    const struct ssh_state *ssh = request->backend_state;
    pool_give_up(pool_find(ssh->pool, resolve(ssh, json_get_text(request->body, "host"))));
    reload_pool(request);
}

static bool add(struct request *request, GError **error)
{
    const struct ssh_state *ssh = request->backend_state;
    json_t *access = json_object_get(request->body, "access");
    if (!stored_nodes_add(ssh->pool, access, read_cores(request, "cores"), read_cores(request, "cores_limit"),
                          error))
        return false;
    request->effect = reload_pool;
    request->log_line = g_strdup_printf("node %s: added", json_get_text(access, "host"));
    return true;
}

static void cancel_jobs(struct request *request, const struct pool_node *node)
{
    for (unsigned i = 0; i < node->attempts->len; i++) {
        g_auto(Job) job = {0};
        if (!store_get_job(request->queue->store, ((struct remote *)node->attempts->pdata[i])->attempt->job,
                           &job))
            continue;
        lifecycle_cancel(request->queue->store, &job, request->now_us);
        g_array_append_val(request->cancelled, job.id);
    }
}

static bool change_node(struct request *request, GError **error)
{
    static const struct {
        const char *name;
        enum node_mode mode;
    } changes[] = {{"release", NODE_ENABLED},
                   {"drain", NODE_DRAINED},
                   {"remove-soft", NODE_LEAVING},
                   {"remove-hard", NODE_LEAVING}};
    const struct ssh_state *ssh = request->backend_state;
    g_autofree char *host = g_strdup(resolve(ssh, json_get_text(request->body, "host")));
    const char *change = json_get_text(request->body, "change");
    struct pool_node *node = pool_find(ssh->pool, host);
    struct rented_node *rented = host && ssh->rental ? fleet_find(ssh->rental->fleet, host) : NULL;
    if (!(node || rented) || !change)
        return error_set(error, "%s is not in the pool", host ? host : "it");
    if (node && strcmp(change, "give-up") == 0 && !node->stored.trouble)
        return error_set(error, "%s is not unknown; use --drain, or yacancel", host);
    if (rented && !rental_requests_change(ssh->rental, request, rented, change, error))
        return false;
    request->log_line = g_strdup_printf("node %s: %s", host, change);
    request->effect = reload_pool;
    if (!node)
        return true;
    if (strcmp(change, "give-up") == 0)
        request->effect = give_up_on_node;
    if (strcmp(change, "remove-hard") == 0)
        cancel_jobs(request, node);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        if (strcmp(change, changes[i].name) == 0)
            stored_nodes_set_mode(request->queue->store, host, changes[i].mode);
    json_object_set_new(request->reply, "jobs", json_integer(node->attempts->len));
    return true;
}

static bool dry_run(struct request *request, GError **error)
{
    return rental_requests_dry_run(((struct ssh_state *)request->backend_state)->rental, request, error);
}

static bool return_idle(struct request *request, GError **error)
{
    request->effect = reload_pool;
    return rental_requests_return_idle(((struct ssh_state *)request->backend_state)->rental, request, error);
}

const struct request_handler node_requests[] = {
    {"nodes", list, false},
    {"add_node", add, true},
    {"change_node", change_node, true},
    {"dry_run", dry_run, false},
    {"return_idle", return_idle, true},
    {0},
};
