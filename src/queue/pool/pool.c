#include "src/queue/pool/pool.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/queue/pool/contact.h"
#include "src/queue/pool/remote.h"

#define TICK_MS 500

struct pool_node *pool_find(const struct pool *pool, const char *name)
{
    for (unsigned i = 0; i < pool->nodes->len; i++)
        if (g_strcmp0(((struct pool_node *)pool->nodes->pdata[i])->stored.name, name) == 0)
            return pool->nodes->pdata[i];
    return NULL;
}

static void free_node(void *pointer)
{
    struct pool_node *node = pointer;
    contact_dismiss(node);
    node_clear(&node->stored);
    g_ptr_array_unref(node->attempts);
    json_decref(node->greeting);
    g_free(node->refusal);
    g_free(node);
}

/* Takes STORED's parts, but for what was seen of a known node since. */
static void take_node(struct pool *pool, struct node *stored)
{
    struct pool_node *node = pool_find(pool, stored->name);
    if (node) {
        if (stored->quarantine && !node->stored.quarantine)
            log_write(pool->queue->log, "node %s: quarantined: %s", stored->name, stored->quarantine);
        g_free(stored->trouble);
        stored->trouble = g_steal_pointer(&node->stored.trouble);
        stored->trouble_since_us = node->stored.trouble_since_us;
        stored->cores = node->stored.cores;
        node_clear(&node->stored);
    } else {
        node = g_new(struct pool_node, 1);
        *node = (struct pool_node){.pool = pool,
                                   .attempts = g_ptr_array_new(),
                                   .idle_since_us = g_get_real_time(),
                                   .unknown_us = g_get_monotonic_time()};
        g_ptr_array_add(pool->nodes, node);
    }
    node->stored = *stored;
    *stored = (struct node){0};
}

bool pool_reload(struct pool *pool, GError **error)
{
    struct store *store = pool->queue->store;
    store_begin(store);
    g_autoptr(GArray) nodes = store_get_nodes(store);
    pool->behind = !store_commit(store, error);
    for (unsigned i = 0; !pool->behind && i < nodes->len; i++)
        take_node(pool, &g_array_index(nodes, struct node, i));
    /* After a failure the timer tries again. */
    if (!pool->behind)
        queue_note_change(pool->queue);
    return !pool->behind;
}

struct pool *pool_open(struct queue *queue, GError **error)
{
    struct pool *pool = g_new(struct pool, 1);
    *pool = (struct pool){queue, .nodes = g_ptr_array_new_with_free_func(free_node)};
    if (!pool_reload(pool, error))
        g_clear_pointer(&pool, pool_close);
    return pool;
}

void pool_close(struct pool *pool)
{
    g_clear_handle_id(&pool->timer, g_source_remove);
    g_ptr_array_unref(pool->nodes);
    g_free(pool->ssh_agent);
    g_free(pool);
}

void pool_set_ssh_agent(struct pool *pool, char *socket)
{
    g_free(pool->ssh_agent);
    pool->ssh_agent = socket;
}

void pool_mark_leaving(struct pool_node *node)
{
    node->stored.mode = NODE_LEAVING;
}

const char *pool_obstacle(const struct pool_node *node)
{
    if (!node->alive)
        return node->lost ? "lost" : node->stored.trouble ? "unknown" : "connecting";
    if (node->stored.mode != NODE_ENABLED)
        return node->stored.mode == NODE_LEAVING ? "leaving" : "drained";
    return node->stored.quarantine ? "quarantined" : node->full ? "full" : node->refusal ? "resting" : NULL;
}

int pool_free_cores(const struct pool_node *node)
{
    int cores = node_cores(&node->stored);
    for (unsigned i = 0; i < node->attempts->len && cores > 0; i++) {
        const struct remote *remote = node->attempts->pdata[i];
        if (!remote->ended)
            cores = remote->cores ? cores - remote->cores : 0;
    }
    return MAX(cores, 0);
}

void pool_give_up(struct pool_node *node)
{
    g_autofree char *why = g_strdup_printf("%s was given up on: %s", node->stored.name,
                                           node->stored.trouble ? node->stored.trouble : "it did not answer");
    for (unsigned i = 0; i < node->attempts->len; i++)
        remote_abandon(node->attempts->pdata[i], VERDICT_LOST, why);
    queue_note_change(node->pool->queue);
}

void pool_lose(struct pool_node *node)
{
    log_write(node->pool->queue->log, "node %s: lost; %u %s given up on", node->stored.name,
              node->attempts->len, node->attempts->len == 1 ? "attempt is" : "attempts are");
    node->lost = true;
    pool_give_up(node);
}

/* Silence counts against a node only while another one shows that our own link works. Gives the time up to
 * which that has been shown. */
static int64_t link_shown_until(struct pool *pool, int64_t now_us)
{
    int64_t heard_us = 0;
    for (unsigned i = 0; i < pool->nodes->len; i++) {
        const struct pool_node *node = pool->nodes->pdata[i];
        heard_us = node->alive ? MAX(heard_us, node->heard_us) : heard_us;
    }
    if (!heard_us)
        pool->cut_off_us = now_us;
    return heard_us;
}

static void tend_node(struct pool_node *node, int64_t link_shown_us, int64_t now_us)
{
    struct queue *queue = node->pool->queue;
    int64_t silent_us = link_shown_us - MAX(node->unknown_us, node->pool->cut_off_us);
    if (!node->lost && contact_is_out(node) && silent_us >= queue->config.lost_after_us)
        pool_lose(node);
    if (node->refusal && now_us >= node->rested_us) {
        g_clear_pointer(&node->refusal, g_free);
        queue_note_change(queue);
    }
    if (!node->contact && now_us >= node->connect_us)
        contact_open(node);
}

/* Gives whether it has left. A failure is tried again in the next round. */
static bool save(struct pool_node *node)
{
    struct queue *queue = node->pool->queue;
    bool leaves = node->stored.mode == NODE_LEAVING && node->attempts->len == 0 && !node->pool->behind;
    if (!leaves && !node->unsaved)
        return false;
    store_begin(queue->store);
    if (leaves)
        store_remove_node(queue->store, node->stored.name);
    else
        store_note_node(queue->store, &node->stored);
    node->unsaved = !store_commit(queue->store, NULL);
    if (!leaves || node->unsaved)
        return false;
    log_write(queue->log, "node %s: removed", node->stored.name);
    queue_note_change(queue);
    return true;
}

static gboolean on_tick(void *context)
{
    struct pool *pool = context;
    pool->timer = 0;
    queue_wake(pool->queue);
    return G_SOURCE_REMOVE;
}

void pool_tend(struct pool *pool)
{
    if (pool->behind)
        pool_reload(pool, NULL);
    int64_t now_us = g_get_monotonic_time();
    int64_t link_shown_us = link_shown_until(pool, now_us);
    bool waiting = pool->behind;
    for (unsigned i = 0; i < pool->nodes->len;) {
        struct pool_node *node = pool->nodes->pdata[i];
        if (save(node)) {
            g_ptr_array_remove_index(pool->nodes, i);
            continue;
        }
        tend_node(node, link_shown_us, now_us);
        waiting |= !node->alive || node->refusal || node->unsaved || remote_awaits_order(node);
        i++;
    }
    if (waiting && !pool->timer)
        pool->timer = g_timeout_add(TICK_MS, on_tick, pool);
}
