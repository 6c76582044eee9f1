#include "src/queue/requests.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/run.h"
#include "src/queue/transfer/inputs.h"

#define LONGEST_TOKEN 100
/* Far longer than a client goes on repeating a request. */
#define KEEP_REPLIES_US (3600 * SECOND_US)
#define RESTART_ADVICE "after an upgrade, restart the queue with yaqueued --stop"

static const struct handler {
    const char *ask;
    bool (*handle)(struct request *request, GError **error);
    bool changes;
} handlers[] = {
    {"submit", submit_handle, true},
    {"submit_to", submit_handle, true},
    {"submit_task", submit_handle, true},
    {"list", listing_handle_list, false},
    {"wait", listing_handle_wait, false},
    {"outputs", listing_handle_outputs, false},
    {"cancel", control_handle_cancel, true},
    {"hold", control_handle_hold, true},
    {"release", control_handle_release, true},
    {"priority", control_handle_priority, true},
    {"rerun", control_handle_rerun, true},
    {"purge", control_handle_purge, true},
    {"nodes", node_requests_list, false},
    {"add_node", node_requests_add, true},
    {"change_node", node_requests_change, true},
    {"dry_run", rental_requests_dry_run, false},
    {"return_idle", rental_requests_return_idle, true},
};

static const struct handler *find_handler(const json_t *body)
{
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++)
        if (g_strcmp0(json_get_text(body, "ask"), handlers[i].ask) == 0)
            return wire_integer(body, "protocol") == WIRE_PROTOCOL ? &handlers[i] : NULL;
    return NULL;
}

/* A client that never got its reply asks again with the same token, and gets the stored one. */
static bool change_once(const struct handler *handler, struct request *request, GError **error)
{
    struct queue *queue = request->queue;
    const char *token = json_get_text(request->body, "token");
    if (!token || strlen(token) > LONGEST_TOKEN)
        return error_set(error, "the request has no token");
    g_autoptr(json_t) earlier = store_get_reply(queue->store, token);
    if (earlier)
        return json_object_update(request->reply, earlier) == 0;
    if (!handler->handle(request, error))
        return false;
    if (request->now_us > queue->replies_pruned_us + KEEP_REPLIES_US) {
        store_forget_replies(queue->store, request->now_us - KEEP_REPLIES_US);
        queue->replies_pruned_us = request->now_us;
    }
    store_add_reply(queue->store, token, request->reply, request->now_us);
    return true;
}

static void take_effect(const struct request *request)
{
    struct queue *queue = request->queue;
    for (unsigned i = 0; i < request->cancelled->len; i++) {
        struct run *run = run_find(queue, g_array_index(request->cancelled, int64_t, i));
        if (run)
            run->cancelling = true;
    }
    for (unsigned i = 0; i < request->captures->len; i++)
        inputs_remove(queue->home, request->captures->pdata[i]);
    if (request->given_up)
        pool_give_up(request->given_up);
    if (request->nodes_changed)
        pool_reload(queue, NULL);
    if (request->log_line)
        log_write(queue->log, "%s", request->log_line);
    queue->counts.submitted += request->submitted;
    queue->changed = true;
    queue_wake(queue);
}

static bool transact(const struct handler *handler, struct request *request, GError **error)
{
    struct store *store = request->queue->store;
    store_begin(store);
    if (!(handler->changes ? change_once(handler, request, error) : handler->handle(request, error))) {
        store_rollback(store, error);
        return false;
    }
    if (!store_commit(store, error))
        return false;
    if (handler->changes)
        take_effect(request);
    return true;
}

/* The queue outlives the login that started it, and that login's agent. */
static void note_ssh_agent(struct pool *pool, const json_t *body)
{
    char *socket = wire_unpack_bytes(json_object_get(body, "ssh_agent"));
    if (!socket)
        return;
    g_free(pool->ssh_agent);
    pool->ssh_agent = socket;
}

json_t *requests_answer(json_t *body, void *queue)
{
    const struct handler *handler = find_handler(body);
    if (!handler)
        return json_pack("{ss}", "error",
                         "yaqueued " PACKAGE_VERSION " does not know this request; " RESTART_ADVICE);
    g_autoptr(json_t) reply = json_object();
    g_autoptr(GArray) cancelled = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) captures = g_ptr_array_new_with_free_func(g_free);
    struct request request = {
        queue, body, reply, g_get_real_time(), .cancelled = cancelled, .captures = captures};
    note_ssh_agent(&request.queue->pool, body);
    bool done = transact(handler, &request, &error);
    g_free(request.log_line);
    if (!done)
        return json_pack("{so}", "error", json_text(error ? error->message : "out of memory"));
    return request.parked ? NULL : g_steal_pointer(&reply);
}
