#include "src/cloud/results.h"

#include <string.h>

/* A node that fails may have cost an hour's rent, so new ones wait longer than calls do. */
#define RENTING_BACKOFF_FACTOR 3

int64_t results_backoff_us(const struct cloud *cloud, int failures)
{
    return cloud->policy.poll_us << CLAMP(failures - 1, 0, 6);
}

void results_failed(struct fleet *fleet, struct rented_node *node, const char *why, int64_t now_us)
{
    struct cloud *cloud = fleet_cloud(fleet, node->cloud);
    /* Nodes that were ordered together and fail together are one failure. */
    if (cloud->failures == 0 || node->ordered_us > cloud->failed_us) {
        cloud->failures++;
        cloud->failed_boots += node->phase == NODE_BOOTING;
    }
    cloud->failed_us = now_us;
    cloud->retry_us = now_us + RENTING_BACKOFF_FACTOR * results_backoff_us(cloud, cloud->failures);
    g_autofree char *trouble =
        g_strconcat(fleet_cloud_is_given_up(cloud)
                        ? "its nodes keep failing, so none is rented until yaqueued --replace: "
                        : "",
                    why, NULL);
    FLEET_SET_TEXT(cloud->trouble, trouble);
    fleet_drain(node, why);
}

static void heed_pause(struct cloud *cloud, const struct reply *reply, int64_t now_us)
{
    if (reply->retry_after_us > 0)
        cloud->pause_us = MAX(cloud->pause_us, now_us + reply->retry_after_us);
}

static void call_again(const struct cloud *cloud, struct rented_node *node, const char *why, int64_t now_us)
{
    node->next_call_us = now_us + results_backoff_us(cloud, ++node->call_failures);
    FLEET_SET_TEXT(node->note, why);
}

static void take_server(struct rented_node *node, const struct reply_server *server)
{
    FLEET_SET_TEXT(node->id, server->id);
    if (*server->address && node->phase < NODE_READY)
        FLEET_SET_TEXT(node->address, server->address);
    node->missing_us = 0;
    if (node->phase == NODE_ORDERED) {
        node->phase = NODE_BOOTING;
        node->next_call_us = node->call_failures = 0;
        *node->note = '\0';
    }
}

static void forget(struct fleet *fleet, const struct rented_node *node, int64_t now_us)
{
    fleet_cloud(fleet, node->cloud)->spent += fleet_node_cost(fleet, node, now_us);
    g_array_remove_index(fleet->nodes, (unsigned)(node - fleet_node(fleet, 0)));
}

static unsigned match_or_adopt(struct fleet *fleet, int cloud, const struct reply_server *server,
                               int64_t now_us)
{
    /* A provider may give a new server the id of a deleted one that is still in the fleet. */
    const struct rented_node *named = fleet_find(fleet, server->name);
    if (named && named->cloud == cloud && (!*named->id || strcmp(named->id, server->id) == 0))
        return (unsigned)(named - fleet_node(fleet, 0));
    for (unsigned i = 0; i < fleet->nodes->len; i++) {
        const struct rented_node *node = fleet_node(fleet, i);
        if (node->cloud == cloud && *node->id && strcmp(node->id, server->id) == 0)
            return i;
    }
    struct rented_node *orphan = fleet_add(fleet, cloud, now_us);
    orphan->doubt_us = now_us + fleet_cloud(fleet, cloud)->policy.lag_us;
    fleet_drain(orphan, "an orphan: it has our label, but was not in the stored fleet");
    return fleet->nodes->len - 1;
}

/* A complete list, begun after all doubt, lacks NODE. */
static void note_absence(struct fleet *fleet, struct rented_node *node, int64_t now_us)
{
    const struct cloud *cloud = fleet_cloud(fleet, node->cloud);
    if (node->phase == NODE_ORDERED) {
        g_autofree char *why = g_strdup(*node->note ? node->note : "the server never appeared");
        results_failed(fleet, node, why, now_us);
    }
    /* Even a server that has vanished is deleted, since its disks and addresses may be left. */
    if (!*node->id || node->deleted_us)
        forget(fleet, node, now_us);
    else if (!node->missing_us)
        node->missing_us = now_us;
    else if (cloud->list_began_us < node->missing_us + cloud->policy.lag_us)
        return;
    else if (node->phase == NODE_BOOTING)
        results_failed(fleet, node, "the server vanished while it booted", now_us);
    else
        fleet_drain(node, "the provider no longer lists it");
}

void results_listed(struct fleet *fleet, int index, const struct reply *reply, int64_t now_us)
{
    struct cloud *cloud = fleet_cloud(fleet, index);
    bool complete = reply->outcome == REPLY_DONE && reply->complete;
    cloud->listing = false;
    cloud->listed |= complete;
    cloud->list_ended_us = now_us;
    cloud->list_failures = complete ? 0 : cloud->list_failures + 1;
    FLEET_SET_TEXT(cloud->list_trouble, complete          ? ""
                                        : *reply->message ? reply->message
                                                          : "the list of servers is incomplete");
    heed_pause(cloud, reply, now_us);
    if (reply->offer.cores > 0 || reply->offer.price > 0)
        cloud->offer = reply->offer;
    g_autofree char *label = fleet_label(fleet, index);
    g_autofree bool *seen = g_new0(bool, fleet->nodes->len + reply->server_count + 1);
    for (size_t i = 0; i < reply->server_count; i++) {
        if (strcmp(reply->servers[i].label, label) != 0)
            continue;
        unsigned match = match_or_adopt(fleet, index, &reply->servers[i], now_us);
        struct rented_node *node = fleet_node(fleet, match);
        take_server(node, &reply->servers[i]);
        if (node->deleted_us && cloud->list_began_us >= node->deleted_us + cloud->policy.lag_us) {
            node->deleted_us = 0;
            call_again(cloud, node, "it is still listed after its deletion", now_us);
        }
        seen[match] = true;
    }
    for (unsigned i = fleet->nodes->len; complete && i-- > 0;) {
        struct rented_node *node = fleet_node(fleet, i);
        if (node->cloud == index && !seen[i] && !node->calling && cloud->list_began_us >= node->doubt_us)
            note_absence(fleet, node, now_us);
    }
}

static struct rented_node *end_call(struct fleet *fleet, const char *name)
{
    struct rented_node *node = fleet_find(fleet, name);
    if (node)
        node->calling = false;
    return node;
}

void results_created(struct fleet *fleet, const char *name, const struct reply *reply, int64_t now_us)
{
    struct rented_node *node = end_call(fleet, name);
    if (!node)
        return;
    struct cloud *cloud = fleet_cloud(fleet, node->cloud);
    heed_pause(cloud, reply, now_us);
    /* An answer says nothing of an earlier create that got none. */
    bool sole = node->creates == 1;
    if (reply->outcome == REPLY_DONE) {
        if (!*node->id || strcmp(node->id, reply->servers->id) == 0)
            take_server(node, reply->servers);
        if (sole)
            node->doubt_us = now_us + cloud->policy.lag_us;
    } else if (reply->outcome == REPLY_UNKNOWN) {
        if (node->phase == NODE_ORDERED)
            call_again(cloud, node, reply->message, now_us);
    } else if (node->phase == NODE_ORDERED ||
               (reply->outcome == REPLY_FAILED && node->phase == NODE_BOOTING)) {
        results_failed(fleet, node, reply->message, now_us);
        if (sole && reply->outcome == REPLY_REFUSED)
            forget(fleet, node, now_us);
    }
}

void results_deleted(struct fleet *fleet, const char *name, const struct reply *reply, int64_t now_us)
{
    struct rented_node *node = end_call(fleet, name);
    if (!node)
        return;
    struct cloud *cloud = fleet_cloud(fleet, node->cloud);
    heed_pause(cloud, reply, now_us);
    if (reply->outcome != REPLY_DONE) {
        call_again(cloud, node, reply->message, now_us);
        return;
    }
    node->deleted_us = now_us;
}

void results_set_up(struct fleet *fleet, const char *name, int cores, const char *failure, int64_t now_us)
{
    struct rented_node *node = end_call(fleet, name);
    if (!node || node->phase != NODE_BOOTING)
        return;
    struct cloud *cloud = fleet_cloud(fleet, node->cloud);
    FLEET_SET_TEXT(node->note, failure ? failure : "");
    if (failure) {
        node->next_call_us = now_us + cloud->policy.poll_us;
        return;
    }
    node->phase = NODE_READY;
    cloud->failed_boots = 0;
    node->cores = cloud->measured_cores = cores;
}
