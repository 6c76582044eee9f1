#include "src/cloud/planner.h"

#include "src/base/duration.h"
#include "src/cloud/results.h"

#define MOST_CALLS 8 /* creates and deletes at once, for each cloud */
#define UNKNOWN_CORES INT_MAX
/* In units of poll_us. */
#define STEADY_LIST_INTERVAL 6
#define EMPTY_LIST_INTERVAL 90
#define FAILURE_MEMORY 360

/* Room for jobs: on a node that is ready, on one that is on its way, or on one yet to be ordered. */
struct room {
    int cloud;
    int node; /* or -1 */
    int cores;
    bool empty;
    bool claimed;
};

struct tally {
    int nodes, staying, coming, moving, calls;
};

struct round {
    struct fleet *fleet;
    const struct planner_input *input;
    GArray *actions, *rooms;
    struct node_use *uses;
    struct tally tallies[FLEET_MOST_CLOUDS];
    int64_t now_us, wake_us;
};

/* Whether the time has come. If not, the next plan is no later. */
static bool due(struct round *round, int64_t time_us)
{
    if (time_us > round->now_us)
        round->wake_us = MIN(round->wake_us, time_us);
    return time_us <= round->now_us;
}

static void act(struct round *round, enum action_kind kind, int cloud, const char *name)
{
    struct action action = {.kind = kind, .cloud = cloud};
    FLEET_SET_TEXT(action.node, name);
    g_array_append_val(round->actions, action);
}

/* It is deleted in a later plan, on the pool's word from after the drain was committed. */
static void drain(struct round *round, struct rented_node *node, const char *why)
{
    fleet_drain(node, why);
    act(round, ACTION_DRAIN, node->cloud, node->name);
    round->wake_us = round->now_us;
}

static void give_up(struct round *round, struct rented_node *node, const char *what, int64_t after_us)
{
    g_autofree char *limit = duration_format(after_us);
    g_autofree char *why = g_strconcat(what, limit, *node->note ? ": " : "", node->note, NULL);
    results_failed(round->fleet, node, why, round->now_us);
    drain(round, node, why);
}

static bool may_call(struct round *round, int cloud)
{
    return due(round, fleet_cloud(round->fleet, cloud)->pause_us) && round->tallies[cloud].calls < MOST_CALLS;
}

static void call(struct round *round, enum action_kind kind, struct rented_node *node)
{
    const struct cloud_policy *policy = &fleet_cloud(round->fleet, node->cloud)->policy;
    if (kind == ACTION_CREATE) {
        node->creates++;
        node->doubt_us = round->now_us + policy->call_us + policy->lag_us;
    }
    node->calling = true;
    round->tallies[node->cloud].calls += kind != ACTION_SET_UP;
    act(round, kind, node->cloud, node->name);
}

static void advance(struct round *round, struct rented_node *node, const struct node_use *use)
{
    struct cloud *cloud = fleet_cloud(round->fleet, node->cloud);
    if (node->phase == NODE_DRAINING && use->idle)
        node->phase = NODE_DELETING;
    if (node->phase < NODE_READY && due(round, node->ordered_us + cloud->policy.boot_us)) {
        give_up(round, node, "a node was not up within ", cloud->policy.boot_us);
    } else if (node->phase == NODE_READY) {
        node->idle_us = !use->idle ? 0 : node->idle_us ? node->idle_us : round->now_us;
        if (!use->idle && node->ordered_us > cloud->failed_us)
            cloud->failures = 0;
        if (use->unfit)
            drain(round, node, "quarantined, lost or removed");
    } else if (!node->calling && due(round, node->next_call_us)) {
        if (node->phase == NODE_ORDERED && cloud->policy.unique_names && may_call(round, node->cloud))
            call(round, ACTION_CREATE, node);
        else if (node->phase == NODE_BOOTING && *node->address)
            call(round, ACTION_SET_UP, node);
        else if (node->phase == NODE_DELETING && *node->id && !node->deleted_us &&
                 may_call(round, node->cloud))
            call(round, ACTION_DELETE, node);
    }
}

static void tend_nodes(struct round *round)
{
    const struct fleet *fleet = round->fleet;
    for (unsigned i = 0; i < fleet->nodes->len; i++) {
        const struct rented_node *node = fleet_node(fleet, i);
        round->tallies[node->cloud].calls += node->calling && node->phase != NODE_BOOTING;
    }
    for (unsigned i = 0; i < fleet->nodes->len; i++) {
        struct rented_node *node = fleet_node(fleet, i);
        const struct cloud *cloud = fleet_cloud(fleet, node->cloud);
        struct tally *tally = &round->tallies[node->cloud];
        if (!cloud->configured)
            continue;
        round->uses[i] = round->input->use_of(node, round->input->context);
        if (node->phase <= NODE_READY && tally->staying >= cloud->policy.max_nodes)
            drain(round, node, "more than max_nodes");
        else
            advance(round, node, &round->uses[i]);
        tally->nodes++;
        tally->staying += node->phase <= NODE_READY;
        tally->coming += node->phase < NODE_READY;
        tally->moving += node->phase < NODE_READY || node->phase == NODE_DELETING;
    }
}

static void add_room(struct round *round, int cloud, int node, int cores, bool empty)
{
    struct room room = {cloud, node, cores, empty, false};
    g_array_append_val(round->rooms, room);
}

/* Busy nodes fill first, so that idle ones can go. */
static void find_rooms(struct round *round)
{
    for (int pass = 0; pass < 3; pass++) {
        for (unsigned i = 0; i < round->fleet->nodes->len; i++) {
            const struct rented_node *node = fleet_node(round->fleet, i);
            const struct cloud *cloud = fleet_cloud(round->fleet, node->cloud);
            const struct node_use *use = &round->uses[i];
            int expected = fleet_new_cores(cloud);
            if (cloud->configured && node->phase == NODE_READY && pass == use->idle)
                add_room(round, node->cloud, (int)i, use->free_cores, use->idle);
            else if (cloud->configured && node->phase < NODE_READY && pass == 2)
                add_room(round, node->cloud, (int)i, expected ? expected : UNKNOWN_CORES, true);
        }
    }
}

static bool suits(const struct demand *job, int cloud)
{
    return (job->clouds >> cloud & 1) != 0;
}

static bool fits(const struct room *room, const struct demand *job)
{
    return suits(job, room->cloud) && room->cores >= MAX(job->cores, 1) &&
           (job->cores != DEMAND_WHOLE_NODE || room->empty);
}

static bool may_grow(struct round *round, int index, const struct demand *job)
{
    const struct cloud *cloud = fleet_cloud(round->fleet, index);
    const struct tally *tally = &round->tallies[index];
    int cores = fleet_new_cores(cloud);
    if (!cloud->configured || fleet_cloud_is_given_up(cloud) || !suits(job, index) ||
        (cores > 0 && cores < job->cores) || tally->nodes >= cloud->policy.max_nodes ||
        (!cloud->listed && cloud->list_failures > 0))
        return false;
    /* After a failure, one node at a time finds out whether it has passed. */
    return cloud->failures == 0 || (due(round, cloud->retry_us) && tally->coming == 0);
}

static bool grow(struct round *round, const struct demand *job)
{
    int best = -1;
    for (int i = 0; i < (int)round->fleet->clouds->len; i++)
        if (may_grow(round, i, job) && (best < 0 || fleet_cloud(round->fleet, i)->policy.priority >
                                                        fleet_cloud(round->fleet, best)->policy.priority))
            best = i;
    if (best < 0)
        return false;
    int cores = fleet_new_cores(fleet_cloud(round->fleet, best));
    add_room(round, best, -1, cores ? cores : UNKNOWN_CORES, true);
    round->tallies[best].nodes++;
    round->tallies[best].coming++;
    return true;
}

static void place_jobs(struct round *round)
{
    unsigned at = 0;
    for (size_t i = 0; i < round->input->job_count; i++) {
        struct demand *job = &round->input->jobs[i];
        /* Rooms only shrink, so a job like the last one need not search from the start. */
        if (i > 0 && (job->cores != job[-1].cores || job->clouds != job[-1].clouds))
            at = 0;
        while (at < round->rooms->len && !fits(&g_array_index(round->rooms, struct room, at), job))
            at++;
        job->served_by = -1;
        if (at == round->rooms->len && !grow(round, job))
            continue;
        struct room *room = &g_array_index(round->rooms, struct room, at);
        room->cores = job->cores == DEMAND_WHOLE_NODE ? 0 : room->cores - job->cores;
        room->empty = false;
        room->claimed = true;
        job->served_by = room->cloud;
    }
}

/* With a billing period, in the last twelfth of one: five minutes of an hour. */
int64_t planner_return_time(const struct cloud_policy *policy, const struct rented_node *node, int64_t now_us)
{
    int64_t earliest_us = MAX(node->idle_us + policy->idle_us, now_us);
    if (policy->billing_us == 0)
        return earliest_us;
    int64_t used_us = (earliest_us - node->ordered_us) % policy->billing_us;
    return earliest_us + MAX(policy->billing_us - policy->billing_us / 12 - used_us, 0);
}

static void consider_return(struct round *round, const struct room *room)
{
    struct rented_node *node = fleet_node(round->fleet, (unsigned)room->node);
    const struct cloud_policy *policy = &fleet_cloud(round->fleet, node->cloud)->policy;
    bool idle = round->uses[room->node].idle;
    bool wanted = idle && room->claimed && node->phase == NODE_READY;
    node->wanted_us = !wanted ? 0 : node->wanted_us ? node->wanted_us : round->now_us;
    if (wanted && due(round, node->wanted_us + policy->boot_us))
        give_up(round, node, "no waiting job started on an idle node within ", policy->boot_us);
    else if (idle && !room->claimed && round->input->return_idle)
        drain(round, node, "returned on request");
    else if (idle && !room->claimed && node->phase == NODE_READY &&
             due(round, planner_return_time(policy, node, round->now_us)))
        drain(round, node, "idle");
}

static void settle_rooms(struct round *round)
{
    for (unsigned i = 0; i < round->rooms->len; i++) {
        const struct room *room = &g_array_index(round->rooms, struct room, i);
        if (room->node >= 0) {
            consider_return(round, room);
        } else if (fleet_cloud(round->fleet, room->cloud)->listed && may_call(round, room->cloud)) {
            /* Not before a complete list: servers that we do not know of count against max_nodes too. */
            call(round, ACTION_CREATE, fleet_add(round->fleet, room->cloud, round->now_us));
            round->tallies[room->cloud].moving++;
            due(round, round->now_us + fleet_cloud(round->fleet, room->cloud)->policy.boot_us);
        }
    }
}

static void tend_cloud(struct round *round, int index)
{
    struct cloud *cloud = fleet_cloud(round->fleet, index);
    const struct tally *tally = &round->tallies[index];
    if (round->now_us > cloud->retry_us + FAILURE_MEMORY * cloud->policy.poll_us && tally->coming == 0)
        cloud->failures = 0;
    int polls = tally->moving ? 1 : tally->nodes ? STEADY_LIST_INTERVAL : EMPTY_LIST_INTERVAL;
    int64_t wait_us = cloud->list_failures ? results_backoff_us(cloud, cloud->list_failures)
                      : cloud->listed      ? polls * cloud->policy.poll_us
                                           : 0;
    if (!cloud->configured || cloud->listing ||
        !due(round, MAX(MIN(cloud->list_ended_us, round->now_us) + wait_us, cloud->pause_us)))
        return;
    cloud->listing = true;
    cloud->list_began_us = round->now_us;
    act(round, ACTION_LIST, index, "");
}

GArray *planner_plan(struct fleet *fleet, const struct planner_input *input, int64_t *wake_us)
{
    g_autofree struct node_use *uses = g_new0(struct node_use, fleet->nodes->len + 1);
    g_autoptr(GArray) rooms = g_array_new(FALSE, FALSE, sizeof(struct room));
    struct round round = {.fleet = fleet,
                          .input = input,
                          .rooms = rooms,
                          .uses = uses,
                          .actions = g_array_new(FALSE, FALSE, sizeof(struct action)),
                          .now_us = input->now_us,
                          .wake_us = INT64_MAX};
    tend_nodes(&round);
    find_rooms(&round);
    place_jobs(&round);
    settle_rooms(&round);
    for (int i = 0; i < (int)fleet->clouds->len; i++)
        tend_cloud(&round, i);
    *wake_us = round.wake_us;
    return round.actions;
}
