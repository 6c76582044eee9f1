#include "src/queue/requests/requests.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/run.h"
#include "src/queue/transfer/inputs.h"

#define LONGEST_TOKEN 100
/* Far longer than a client goes on repeating a request. */
#define KEEP_REPLIES_US (3600 * SECOND_US)
#define TIDY_INPUTS_US (600 * SECOND_US)
#define RESTART_ADVICE "after an upgrade, restart the queue with yaqueued --stop"

static const struct request_handler handlers[] = {
    {"submit", submit_handle, true},
    {"submit_to", submit_handle, true},
    {"submit_task", submit_handle, true},
    {"submit_with_hook", submit_handle, true},
    {"list", listing_handle_list, false},
    {"wait", listing_handle_wait, false},
    {"outputs", listing_handle_outputs, false},
    {"cancel", control_handle_cancel, true},
    {"hold", control_handle_hold, true},
    {"release", control_handle_release, true},
    {"priority", control_handle_priority, true},
    {"rerun", control_handle_rerun, true},
    {"sources", revisions_handle_sources, false},
    {"revise", revisions_handle_revise, true},
    {"purge", control_handle_purge, true},
    {0},
};

static const struct request_handler *find_in(const struct request_handler *handler, const json_t *body)
{
    while (handler->ask && g_strcmp0(json_get_text(body, "ask"), handler->ask) != 0)
        handler++;
    return handler->ask ? handler : NULL;
}

/* Sets REQUEST's backend_state. */
static const struct request_handler *find_handler(struct request *request)
{
    if (wire_integer(request->body, "protocol") != WIRE_PROTOCOL)
        return NULL;
    const struct request_handler *handler = find_in(handlers, request->body);
    for (const struct queue_backend *backend = request->queue->backends; !handler && backend->row;
         backend++) {
        request->backend_state = backend->state;
        handler = backend->state ? find_in(backend->row->service->handlers, request->body) : NULL;
    }
    return handler;
}

/* A client that never got its reply asks again with the same token, and gets the stored one. */
static bool change_once(const struct request_handler *handler, struct request *request, GError **error)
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
    for (unsigned i = 0; i < request->unused_inputs->len; i++)
        inputs_remove(queue->home, request->unused_inputs->pdata[i]);
    if (strcmp(json_get_text(request->body, "ask"), "purge") == 0 ||
        g_get_monotonic_time() > queue->inputs_tidied_us + TIDY_INPUTS_US)
        queue_tidy_inputs(queue);
    if (request->effect)
        request->effect(request);
    if (request->log_line)
        log_write(queue->log, "%s", request->log_line);
    queue->counts.submitted += request->submitted;
    queue_note_change(queue);
}

static bool transact(const struct request_handler *handler, struct request *request, GError **error)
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

json_t *requests_answer(json_t *body, void *queue)
{
    /* The client then asks again, and starts a queue where it is looking for one. */
    queue_leave_if_displaced(queue);
    g_autoptr(json_t) reply = json_object();
    g_autoptr(GArray) cancelled = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) unused_inputs = g_ptr_array_new_with_free_func(g_free);
    struct request request = {.queue = queue,
                              .body = body,
                              .reply = reply,
                              .now_us = g_get_real_time(),
                              .cancelled = cancelled,
                              .unused_inputs = unused_inputs};
    const struct request_handler *handler = find_handler(&request);
    if (!handler)
        return json_pack("{ss}", "error",
                         "yaqueued " PACKAGE_VERSION " does not know this request; " RESTART_ADVICE);
    for (const struct queue_backend *backend = request.queue->backends; backend->row; backend++)
        if (backend->state)
            backend->row->service->note_request(backend->state, body);
    bool done = transact(handler, &request, &error);
    g_free(request.log_line);
    if (!done)
        return json_pack("{so}", "error", json_text(error ? error->message : "out of memory"));
    return request.parked ? NULL : g_steal_pointer(&reply);
}
