#include "src/queue/courier/courier.h"

#include <poll.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/courier/transfer.h"

#define BUSY_PULSE_MS 1000
/* How long one attempt's files may keep the others waiting. */
#define TURN_US (200 * MILLISECOND_US)
#define RETRY_US (2 * SECOND_US)

struct courier {
    struct channel queue;
    struct link *link;
    GHashTable *transfers; /* by name */
    bool dismissed;
    bool stale; /* attempts that no longer count still run on the node */
};

/* Takes MESSAGE. */
static void tell(struct courier *courier, json_t *message)
{
    channel_send(&courier->queue, message, NULL, NULL);
    json_decref(message);
}

static struct transfer *find_transfer(struct courier *courier, const char *name)
{
    struct transfer *transfer = g_hash_table_lookup(courier->transfers, name);
    if (!transfer) {
        transfer = transfer_new(name, courier->link);
        g_hash_table_insert(courier->transfers, transfer->name, transfer);
    }
    return transfer;
}

static void hear_queue(struct courier *courier)
{
    while (!courier->dismissed && poll(&(struct pollfd){courier->queue.in, POLLIN, 0}, 1, 0) > 0)
        courier->dismissed = !channel_fill(&courier->queue, NULL);
    for (json_t *message; (message = channel_take(&courier->queue, NULL, NULL)); json_decref(message)) {
        struct transfer *transfer = find_transfer(courier, json_get_text(message, "name"));
        if (!transfer->order)
            transfer->order = json_incref(json_object_get(message, "order"));
        transfer->cancelled |= json_object_get(message, "cancel") != NULL;
        if (json_object_get(message, "drop"))
            g_hash_table_remove(courier->transfers, transfer->name);
    }
}

static json_t *poll_attempts(struct courier *courier, const GList *transfers)
{
    json_t *named = json_object();
    for (const GList *each = transfers; each; each = each->next) {
        const struct transfer *transfer = each->data;
        json_object_set_new(named, transfer->name, json_boolean(transfer->cancelled));
    }
    struct link *link = courier->link;
    link->nudged = false;
    json_t *report = link_ask(link, json_pack("{ss so}", "ask", "look", "attempts", named), NULL, NULL, NULL);
    courier->stale = json_is_true(json_object_get(report, "stale"));
    if (report)
        tell(courier, json_pack("{sO sb}", "alive", link->greeting, "full",
                                json_is_true(json_object_get(report, "full"))));
    return report;
}

/* Gives whether there is more to do at once. */
static bool tend(struct courier *courier, struct transfer *transfer, const json_t *seen)
{
    int64_t began_us = g_get_monotonic_time();
    bool started = json_object_get(seen, "started") != NULL;
    if (json_object_get(seen, "status"))
        tell(courier, json_pack("{ss sO sO?}", "name", transfer->name, "status",
                                json_object_get(seen, "status"), "cpus", json_object_get(seen, "cpus")));
    if (!seen || !transfer->order || transfer->result || began_us < transfer->retry_us)
        return false;
    g_autoptr(GError) error = NULL;
    enum transfer_step step = STEP_AGAIN;
    if (courier->stale && !started && !transfer->cancelled) {
        error_set(&error, "its node is still ending a stale attempt");
        step = STEP_FAILED;
    }
    while (step == STEP_AGAIN && g_get_monotonic_time() - began_us < TURN_US)
        step = transfer_advance(transfer, seen, &error);
    if (courier->link->failure)
        return false;
    if (transfer->result)
        tell(courier, json_pack("{ss sO}", "name", transfer->name, "result", transfer->result));
    else if (error || transfer->retry_us)
        tell(courier, json_pack("{ss so sb}", "name", transfer->name, "trouble",
                                json_text(error ? error->message : NULL), "ended",
                                json_is_object(json_object_get(seen, "result"))));
    transfer->retry_us = error ? began_us + RETRY_US : 0;
    return step == STEP_AGAIN;
}

static void make_rounds(struct courier *courier, int pulse_s)
{
    struct link *link = courier->link;
    while (!link->failure) {
        hear_queue(courier);
        g_autoptr(GList) transfers = g_hash_table_get_values(courier->transfers);
        g_autoptr(json_t) report = poll_attempts(courier, transfers);
        if (courier->dismissed || !report)
            return;
        bool busy = false;
        for (const GList *each = transfers; each; each = each->next) {
            struct transfer *transfer = each->data;
            busy |=
                tend(courier, transfer, json_object_get(json_object_get(report, "attempts"), transfer->name));
        }
        if (busy || link->nudged || link->failure || link->channel.received->len > 0)
            continue;
        struct pollfd events[] = {{link->channel.in, POLLIN, 0}, {courier->queue.in, POLLIN, 0}};
        poll(events, G_N_ELEMENTS(events), transfers || courier->stale ? BUSY_PULSE_MS : pulse_s * 1000);
    }
}

void courier_run(const struct courier_options *options, int socket)
{
    g_autoptr(Link) link = link_open(options->home, options->access, options->key, options->pulse_s);
    g_autoptr(GHashTable) transfers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, transfer_free);
    struct courier courier = {channel_open(socket, socket, -1), link, .transfers = transfers};
    for (char **name = options->names; *name; name++)
        find_transfer(&courier, *name);
    make_rounds(&courier, options->pulse_s);
    tell(&courier, json_pack("{so}", "failure", json_text(link->failure)));
    channel_close(&courier.queue);
}
