#include "src/queue/rental/rental_requests.h"

#include <string.h>

#include "src/base/error.h"
#include "src/queue/pool/stored_nodes.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/rental/backlog.h"
#include "src/queue/rental/overview.h"

struct rented_node *rental_requests_find(const struct rental *rental, const char *host)
{
    /* The newest first: it may have the address of one that is gone. */
    for (unsigned i = rental && host && *host ? rental->fleet->nodes->len : 0; i-- > 0;) {
        struct rented_node *node = fleet_node(rental->fleet, i);
        if (strcmp(node->name, host) == 0 || (!node->deleted_us && strcmp(node->address, host) == 0))
            return node;
    }
    return NULL;
}

/* With the request, so that what is answered survives a crash. Should that fail, the next plan stores it. */
static void store_fleet(const struct rental *rental)
{
    g_autoptr(json_t) packed = fleet_to_json(rental->fleet);
    store_put_fleet(rental->queue->store, packed);
}

bool rental_requests_change(struct rental *rental, struct request *request, struct rented_node *node,
                            const char *change, GError **error)
{
    struct fleet *fleet = rental->fleet;
    const struct pool_node *member = pool_find(rental->pool, node->name);
    bool removes = g_str_has_prefix(change, "remove-");
    if (removes && !fleet_cloud(fleet, node->cloud)->configured) {
        if (member && member->attempts->len > 0)
            return error_set(error, "%s still has jobs, and its cloud is no longer configured", node->name);
        log_write(request->queue->log, "node %s: forgotten, and NOT deleted at its provider", node->name);
        g_array_remove_index(fleet->nodes, (unsigned)(node - fleet_node(fleet, 0)));
    } else if (removes) {
        fleet_drain(node, "removed with yasetnode");
    } else if (member && strcmp(change, "give-up") == 0) {
        fleet_drain(node, "given up on with yasetnode");
    } else if (node->phase != NODE_READY) {
        return error_set(error, "%s is %s", node->name,
                         node->phase < NODE_READY ? "not ready yet" : "being returned to its cloud");
    }
    store_fleet(rental);
    return true;
}

static bool awaits_first_list(const struct fleet *fleet)
{
    for (int i = 0; i < (int)fleet->clouds->len; i++)
        if (fleet_cloud(fleet, i)->listing && !fleet_cloud(fleet, i)->list_ended_us)
            return true;
    return false;
}

/* One line for each run of jobs that get no node for the same reason. */
static void explain_unserved(const struct fleet *fleet, const struct planner_input *input, json_t *reply)
{
    for (size_t i = 0, count; i < input->job_count; i += count) {
        const struct demand *job = &input->jobs[i];
        for (count = 1; i + count < input->job_count && memcmp(job, job + count, sizeof *job) == 0;)
            count++;
        g_autofree char *why = job->served_by < 0 ? planner_explain(fleet, job, input->now_us) : NULL;
        if (job->served_by < 0)
            wire_remark(reply, "lines", "no node for %zu job%s: %s", count, count == 1 ? "" : "s",
                        why ? why : "no cloud suits");
    }
}

/* With no job to show it, "nothing to do" would pass for a sign that the settings work. */
static void warn_of_failed_lists(const struct fleet *fleet, json_t *reply)
{
    for (int i = 0; i < (int)fleet->clouds->len; i++)
        if (fleet_cloud(fleet, i)->list_failures > 0)
            wire_remark(reply, "warnings", "%s: %s", fleet_cloud(fleet, i)->name,
                        fleet_cloud(fleet, i)->list_trouble);
}

/* Plans on a copy of the fleet. The reply gets a line for each action; RETURNS carries out the drains. */
static bool preview(struct rental *rental, struct request *request, bool returns, GError **error)
{
    if (!rental)
        return error_set(error, "no cloud is configured; after a change, run yaqueued --replace");
    g_autoptr(Backlog) backlog = backlog_read(rental, request->now_us);
    g_autoptr(Fleet) fleet = fleet_copy(rental->fleet);
    struct planner_input input = backlog_input(rental, backlog, request->now_us);
    input.return_idle = returns || json_is_true(json_object_get(request->body, "return_idle"));
    int64_t wake_us;
    g_autoptr(GArray) actions = planner_plan(fleet, &input, &wake_us);
    for (unsigned i = 0; i < actions->len; i++) {
        const struct action *action = &g_array_index(actions, struct action, i);
        if (action->kind == ACTION_LIST || (returns && action->kind != ACTION_DRAIN))
            continue;
        g_autofree char *line = planner_describe(fleet, action);
        wire_remark(request->reply, "lines", "%s", line);
        if (!returns)
            continue;
        fleet_drain(fleet_find(rental->fleet, action->node), fleet_find(fleet, action->node)->note);
        stored_nodes_set_mode(request->queue->store, action->node, NODE_LEAVING);
    }
    if (!returns)
        explain_unserved(fleet, &input, request->reply);
    if (returns || input.job_count == 0)
        warn_of_failed_lists(fleet, request->reply);
    overview_add_clouds(rental, request->reply, request->now_us);
    return true;
}

bool rental_requests_dry_run(struct rental *rental, struct request *request, GError **error)
{
    request->parked = rental && awaits_first_list(rental->fleet);
    return request->parked || preview(rental, request, false, error);
}

bool rental_requests_return_idle(struct rental *rental, struct request *request, GError **error)
{
    if (!preview(rental, request, true, error))
        return false;
    store_fleet(rental);
    return true;
}
