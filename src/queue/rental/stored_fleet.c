#include "src/queue/rental/stored_fleet.h"

#include <unistd.h>

#include "src/cloud/results.h"
#include "src/queue/metrics.h"
#include "src/queue/pool/stored_nodes.h"
#include "src/queue/rental/keys.h"

#define REMINDER "cloud/rented"

/* The same for a new database in this place, which then finds the old one's servers. Machines from one image
 * may share their id. */
static char *identity(const struct home *home)
{
    g_autofree char *machine = NULL;
    g_file_get_contents("/etc/machine-id", &machine, NULL, NULL);
    return g_strjoin("\n", machine ? machine : "", g_get_host_name(), home->path, NULL);
}

struct fleet *stored_fleet_load(const struct queue *queue, GError **error)
{
    store_begin(queue->store);
    g_autoptr(json_t) stored = store_get_fleet(queue->store);
    if (!store_commit(queue->store, error))
        return NULL;
    g_autofree char *own = stored ? NULL : identity(queue->home);
    return stored ? fleet_from_json(stored, error) : fleet_new(own);
}

static void admit(struct rental *rental, struct fleet *fleet, struct rented_node *node)
{
    struct queue *queue = rental->queue;
    g_autoptr(json_t) access = keys_access(queue->home, rental->cloud_states[node->cloud].config, node);
    g_autoptr(GError) error = NULL;
    if (!stored_nodes_add(rental->pool, access, node->cores, 0, &error))
        results_failed(fleet, node, error->message, g_get_real_time());
}

/* NULL unless the pool has NODE, and does not know yet that it goes. */
static struct pool_node *overstaying(const struct rental *rental, const struct rented_node *node)
{
    struct pool_node *member = node->phase > NODE_READY ? pool_find(rental->pool, node->name) : NULL;
    return member && member->stored.mode != NODE_LEAVING ? member : NULL;
}

/* Gives whether the stored nodes changed. */
static bool align_pool(struct rental *rental, struct fleet *fleet)
{
    bool changed = false;
    for (unsigned i = 0; i < fleet->nodes->len; i++) {
        struct rented_node *node = fleet_node(fleet, i);
        if (node->phase == NODE_READY && g_hash_table_contains(rental->arrivals, node->name)) {
            admit(rental, fleet, node);
            changed = true;
        } else if (overstaying(rental, node)) {
            changed |= stored_nodes_set_mode(rental->queue->store, node->name, NODE_LEAVING);
        }
    }
    return changed;
}

static void write_reminder(const struct home *home, const struct fleet *fleet)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned i = 0; i < fleet->nodes->len; i++)
        if (!fleet_node(fleet, i)->deleted_us)
            g_string_append_printf(names, "%s\n", fleet_node(fleet, i)->name);
    g_autofree char *path = home_file(home, REMINDER);
    g_autofree char *written = NULL;
    if (names->len == 0)
        unlink(path);
    else if (!g_file_get_contents(path, &written, NULL, NULL) || !g_str_equal(written, names->str))
        g_file_set_contents(path, names->str, -1, NULL);
}

char *stored_fleet_read_reminder(const struct home *home)
{
    g_autofree char *path = home_file(home, REMINDER);
    char *names;
    return g_file_get_contents(path, &names, NULL, NULL) ? g_strdelimit(g_strchomp(names), "\n", ' ') : NULL;
}

static void forget_departed(const struct rental *rental, const struct fleet *fleet)
{
    const json_t *earlier = json_object_get(rental->committed, "nodes");
    for (size_t i = 0; i < json_array_size(earlier); i++) {
        const char *name = json_get_text(json_array_get(earlier, i), "name");
        if (fleet_find(fleet, name))
            continue;
        keys_forget(rental->queue->home, name);
        log_write(rental->queue->log, "node %s: no longer rented", name);
    }
}

bool stored_fleet_commit(struct rental *rental, struct fleet *fleet, GError **error)
{
    struct queue *queue = rental->queue;
    store_begin(queue->store);
    bool pool_changed = align_pool(rental, fleet);
    g_autoptr(json_t) packed = fleet_to_json(fleet);
    bool changed = !json_equal(packed, rental->committed);
    if (changed)
        store_put_fleet(queue->store, packed);
    if (!store_commit(queue->store, error))
        return false;
    if (pool_changed) {
        /* Even if the reload fails, no job may start on a node that is about to be deleted. */
        for (unsigned i = 0; i < fleet->nodes->len; i++) {
            struct pool_node *member = overstaying(rental, fleet_node(fleet, i));
            if (member)
                pool_mark_leaving(member);
        }
        pool_reload(rental->pool, NULL);
    }
    g_hash_table_remove_all(rental->arrivals);
    if (!changed)
        return true;
    forget_departed(rental, fleet);
    write_reminder(queue->home, fleet);
    metrics_touch(queue->metrics);
    json_decref(rental->committed);
    rental->committed = g_steal_pointer(&packed);
    return true;
}
