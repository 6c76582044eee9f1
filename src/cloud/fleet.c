#include "src/cloud/fleet.h"

#include <string.h>

#include "src/base/duration.h"

struct fleet *fleet_new(const char *identity)
{
    struct fleet *fleet = g_new0(struct fleet, 1);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    FLEET_SET_TEXT(fleet->owner, digest);
    fleet->clouds = g_array_new(FALSE, TRUE, sizeof(struct cloud));
    fleet->nodes = g_array_new(FALSE, TRUE, sizeof(struct rented_node));
    return fleet;
}

static GArray *copy_array(GArray *array)
{
    GArray *copy = g_array_new(FALSE, TRUE, g_array_get_element_size(array));
    return g_array_append_vals(copy, array->data, array->len);
}

struct fleet *fleet_copy(const struct fleet *fleet)
{
    struct fleet *copy = g_new(struct fleet, 1);
    *copy = *fleet;
    copy->clouds = copy_array(fleet->clouds);
    copy->nodes = copy_array(fleet->nodes);
    return copy;
}

void fleet_free(struct fleet *fleet)
{
    if (!fleet)
        return;
    g_array_unref(fleet->clouds);
    g_array_unref(fleet->nodes);
    g_free(fleet);
}

int fleet_configure(struct fleet *fleet, const char *name, const struct cloud_policy *policy)
{
    int index = 0;
    while (index < (int)fleet->clouds->len && strcmp(fleet_cloud(fleet, index)->name, name) != 0)
        index++;
    if (index == FLEET_MOST_CLOUDS)
        return -1;
    if (index == (int)fleet->clouds->len)
        g_array_set_size(fleet->clouds, fleet->clouds->len + 1);
    struct cloud *cloud = fleet_cloud(fleet, index);
    FLEET_SET_TEXT(cloud->name, name);
    cloud->configured = true;
    cloud->policy = *policy;
    return index;
}

struct rented_node *fleet_find(const struct fleet *fleet, const char *name)
{
    for (unsigned i = 0; i < fleet->nodes->len; i++)
        if (strcmp(fleet_node(fleet, i)->name, name) == 0)
            return fleet_node(fleet, i);
    return NULL;
}

struct rented_node *fleet_add(struct fleet *fleet, int cloud, int64_t now_us)
{
    const struct cloud *owner = fleet_cloud(fleet, cloud);
    struct rented_node node = {.cloud = cloud, .ordered_us = now_us, .cores = fleet_new_cores(owner)};
    node.price = owner->policy.price > 0 ? owner->policy.price : owner->offer.price;
    /* The time keeps names new even after the stored fleet is lost. */
    fleet->serial = MAX(fleet->serial + 1, now_us / SECOND_US);
    g_snprintf(node.name, sizeof node.name, "yaw-%.6s-%" G_GINT64_MODIFIER "x", fleet->owner, fleet->serial);
    g_array_append_val(fleet->nodes, node);
    return fleet_node(fleet, fleet->nodes->len - 1);
}

void fleet_drain(struct rented_node *node, const char *why)
{
    if (node->phase >= NODE_DRAINING)
        return;
    node->phase = NODE_DRAINING;
    node->next_call_us = node->call_failures = 0;
    FLEET_SET_TEXT(node->note, why);
}

char *fleet_label(const struct fleet *fleet, int cloud)
{
    return g_strconcat(fleet->owner, "-", fleet_cloud(fleet, cloud)->name, NULL);
}

int fleet_new_cores(const struct cloud *cloud)
{
    if (cloud->measured_cores > 0)
        return cloud->measured_cores;
    return cloud->policy.cores > 0 ? cloud->policy.cores : cloud->offer.cores;
}

const char *fleet_phase_name(enum node_phase phase)
{
    static const char *const names[] = {"ordered", "booting", "ready", "draining", "deleting"};
    return names[phase];
}

double fleet_node_cost(const struct fleet *fleet, const struct rented_node *node, int64_t now_us)
{
    if (!*node->id)
        return 0;
    int64_t period_us = MAX(fleet_cloud(fleet, node->cloud)->policy.billing_us, 1);
    int64_t age_us = MAX((node->deleted_us ? node->deleted_us : now_us) - node->ordered_us, 1);
    int64_t periods = (age_us + period_us - 1) / period_us;
    return node->price * duration_seconds(periods * period_us) / 3600;
}

double fleet_cloud_cost(const struct fleet *fleet, int cloud, int64_t now_us)
{
    double cost = fleet_cloud(fleet, cloud)->spent;
    for (unsigned i = 0; i < fleet->nodes->len; i++)
        if (fleet_node(fleet, i)->cloud == cloud)
            cost += fleet_node_cost(fleet, fleet_node(fleet, i), now_us);
    return cost;
}
