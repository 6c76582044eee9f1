#include "src/queue/courier/transfer.h"

#include <sys/stat.h>

#include "src/backends/backend.h"
#include "src/base/error.h"
#include "src/queue/agent/agent.h"
#include "src/queue/courier/engine_upload.h"
#include "src/queue/courier/outputs.h"
#include "src/queue/courier/streams.h"
#include "src/queue/protocol/wire.h"

struct transfer *transfer_new(const char *name, struct link *link)
{
    struct transfer *transfer = g_new(struct transfer, 1);
    *transfer = (struct transfer){.name = g_strdup(name), .link = link};
    return transfer;
}

void transfer_free(void *pointer)
{
    struct transfer *transfer = pointer;
    upload_clear(&transfer->engine_files);
    g_free(transfer->engine_digest);
    upload_clear(&transfer->inputs);
    json_decref(transfer->order);
    json_decref(transfer->outputs);
    json_decref(transfer->result);
    g_free(transfer->name);
    g_free(transfer);
}

char *transfer_path(const json_t *holder, const char *key)
{
    return wire_unpack_bytes(json_object_get(holder, key));
}

static json_t *request(const struct transfer *transfer, const char *ask, const char *file, int64_t offset)
{
    return json_pack("{ss ss so sI}", "ask", ask, "name", transfer->name, "file", wire_pack_bytes(file),
                     "offset", (json_int_t)offset);
}

GBytes *transfer_get(struct transfer *transfer, const char *file, int64_t offset, GError **error)
{
    g_autoptr(GBytes) data = NULL;
    g_autoptr(json_t) reply =
        link_ask(transfer->link, request(transfer, "get", file, offset), NULL, &data, error);
    if (reply && g_bytes_get_size(data) > 0)
        return g_steal_pointer(&data);
    if (reply) {
        error_set(error, "%s has shrunk on the node", file);
        g_clear_pointer(&transfer->outputs, json_decref);
    }
    return NULL;
}

/* VERDICT_LOST is for the node's fault, which costs the job none of its retries. */
static enum transfer_step end_unstarted(struct transfer *transfer, enum verdict verdict, const char *why)
{
    struct attempt attempt = {.number = (int)wire_integer(transfer->order, "attempt"),
                              .started_us = g_get_real_time()};
    transfer->result = backend_result(&attempt, verdict, why);
    if (verdict == VERDICT_LOST)
        json_object_set_new(transfer->result, "turned_away", json_true());
    return STEP_DONE;
}

static enum transfer_step send_input(struct transfer *transfer)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) data = upload_read(&transfer->inputs, &error);
    if (!data)
        return end_unstarted(transfer, VERDICT_FAILED, error->message);
    return upload_send(&transfer->inputs, transfer->link, transfer->name, data, &error)
               ? STEP_AGAIN
               : end_unstarted(transfer, VERDICT_LOST, error->message);
}

/* A failure is no fault of the job's, which waits for another node or for a repair. */
static enum transfer_step set_up_engine(struct transfer *transfer, GError **delay)
{
    const char *name = json_get_text(json_object_get(transfer->order, "engine"), "name");
    g_autoptr(GError) error = NULL;
    enum transfer_step step = engine_upload_advance(transfer, &error);
    if (step == STEP_FAILED) {
        g_prefix_error(&error, "cannot set up the engine %s: ", name);
        return end_unstarted(transfer, VERDICT_LOST, error->message);
    }
    if (step == STEP_AGAIN || transfer->engine_ready)
        return STEP_AGAIN;
    error_set(delay, "its node is setting up the engine %s", name);
    return STEP_FAILED;
}

static enum transfer_step dispatch(struct transfer *transfer, GError **delay)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *inputs = transfer_path(transfer->order, "inputs");
    if (transfer->cancelled)
        return end_unstarted(transfer, VERDICT_CANCELLED, "cancelled before it started");
    if (transfer->started)
        return end_unstarted(transfer, VERDICT_LOST, "the node could not start the supervisor");
    if (json_object_get(transfer->order, "engine") && !transfer->engine_ready)
        return set_up_engine(transfer, delay);
    if (!transfer->inputs.sources && (!streams_prepare(transfer, &error) ||
                                      (inputs && !upload_add(&transfer->inputs, inputs, AGENT_WORK, &error))))
        return end_unstarted(transfer, VERDICT_FAILED, error->message);
    if (!upload_is_done(&transfer->inputs))
        return send_input(transfer);
    json_t *start = request(transfer, "start", NULL, 0);
    json_object_set(start, "order", transfer->order);
    g_autoptr(json_t) reply = link_ask(transfer->link, start, NULL, NULL, &error);
    transfer->started = true;
    return reply ? STEP_DONE : end_unstarted(transfer, VERDICT_LOST, error->message);
}

/* Takes MISSING. The node keeps the job's folder if that may hold something of worth that is not home. */
static enum transfer_step conclude(struct transfer *transfer, const json_t *seen, json_t *missing, bool keep,
                                   GError **error)
{
    g_autoptr(json_t) result = json_deep_copy(json_object_get(seen, "result"));
    json_object_set_new(result, "missing", missing ? missing : json_array());
    json_object_set_new(result, "cpus", json_text(json_get_text(seen, "cpus")));
    if (json_object_get(transfer->order, "engine") && json_object_get(result, "command"))
        json_object_set(result, "command", json_object_get(transfer->order, "command"));
    g_autoptr(json_t) kept =
        keep ? link_ask(transfer->link, request(transfer, "keep", NULL, 0), NULL, NULL, error) : NULL;
    if (keep && !kept)
        return STEP_FAILED;
    json_object_set_new(result, "left_in", json_text(json_get_text(kept, "place")));
    transfer->result = g_steal_pointer(&result);
    return STEP_DONE;
}

static enum transfer_step bring_home(struct transfer *transfer, const json_t *seen, GError **error)
{
    const json_t *result = json_object_get(seen, "result");
    enum transfer_step step = streams_mirror(transfer, seen, error);
    if (step != STEP_DONE || !json_is_object(result))
        return step;
    step = outputs_fetch(transfer, error);
    if (step != STEP_DONE)
        return step;
    g_autoptr(json_t) not_home = json_array();
    if (!streams_sync(transfer, error) || !outputs_deliver(transfer, result, not_home, error))
        return STEP_FAILED;
    json_t *missing = json_object_get(transfer->outputs, "missing");
    bool completed = verdict_from_name(json_get_text(result, "verdict")) == VERDICT_COMPLETED;
    /* An engine lists all that it may write. */
    bool lacking = json_object_get(transfer->order, "engine")
                       ? json_is_true(json_object_get(transfer->outputs, "unreadable"))
                       : json_array_size(missing) > 0;
    bool keep = (completed && lacking) || json_array_size(not_home) > 0;
    json_array_extend(not_home, missing);
    return conclude(transfer, seen, g_steal_pointer(&not_home), keep, error);
}

enum transfer_step transfer_advance(struct transfer *transfer, const json_t *seen, GError **error)
{
    umask((mode_t)wire_integer(transfer->order, "umask"));
    if (!json_object_get(seen, "started"))
        return dispatch(transfer, error);
    enum transfer_step step = bring_home(transfer, seen, error);
    if (step != STEP_FAILED || !transfer->cancelled || !json_is_object(json_object_get(seen, "result")))
        return step;
    /* Cancelling gives up on what cannot be brought home. */
    g_clear_error(error);
    step = conclude(transfer, seen, NULL, true, error);
    json_object_set_new(transfer->result, "verdict", json_string(verdict_name(VERDICT_CANCELLED)));
    return step;
}
