/* Seeded histories of faults: a simulated provider, pool and queue around the real planner. */
#include <stdio.h>
#include <string.h>

#include "src/base/duration.h"
#include "src/cloud/planner.h"
#include "src/cloud/results.h"
#include "src/record/json.h"
#include "tests/unit/unit.h"

#define HISTORIES 10000
#define CLOUDS 2
#define CORES 4
#define JOBS 10
#define MOST_SERVERS 256
#define MOST_CALLS 256
#define NEVER INT64_MAX
#define TICK_US (10 * SECOND_US)
#define START_US (1700000000 * SECOND_US)
#define CALM_US (START_US + 60 * TICK_US)
#define END_US (START_US + 3000 * TICK_US)
#define CALL_TICKS 3
#define LAG_TICKS 3

struct server {
    char name[FLEET_NAME_SIZE];
    int cloud;
    bool foreign, broken, quarantined;
    int64_t born_us, died_us;
};

struct call {
    struct action action;
    int target; /* a server */
    int64_t began_us, effect_us, reply_us;
    enum reply_outcome outcome;
    bool lost;
};

struct job {
    int cores;
    int64_t arrives_us, ends_us;
    int server; /* or -1 */
    bool done;
};

struct world {
    uint64_t random;
    int fault_percent;
    int64_t now_us, wake_us, down_until_us;
    struct cloud_policy policies[CLOUDS];
    struct fleet *fleet, *committed;
    struct server servers[MOST_SERVERS];
    struct call calls[MOST_CALLS];
    struct job jobs[JOBS];
    int server_count, call_count, crashes, creates;
    const char *violation;
};

static int draw(struct world *world, int bound)
{
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((world->random >> 33) % (unsigned)bound);
}

static bool fault(struct world *world, int rarity)
{
    return world->now_us < CALM_US && draw(world, 100 * rarity) < world->fault_percent;
}

static void require(struct world *world, bool holds, const char *violation)
{
    if (!holds && !world->violation)
        world->violation = violation;
}

static int server_of(const struct rented_node *node)
{
    return *node->id ? (int)strtol(node->id, NULL, 10) : -1;
}

static int used_cores(const struct world *world, int server)
{
    int cores = 0;
    for (const struct job *job = world->jobs; server >= 0 && job < world->jobs + JOBS; job++)
        if (job->server == server)
            cores += job->cores ? job->cores : CORES;
    return cores;
}

static struct node_use use_of(const struct rented_node *node, void *context)
{
    const struct world *world = context;
    int server = server_of(node);
    int used = used_cores(world, server);
    bool works = server >= 0 && world->servers[server].died_us == NEVER;
    return (struct node_use){.idle = used == 0,
                             .unfit = server >= 0 && world->servers[server].quarantined,
                             .free_cores = works ? CORES - used : 0};
}

static int count_ours(const struct world *world, int cloud)
{
    int count = 0;
    for (const struct server *server = world->servers; server < world->servers + world->server_count;
         server++)
        count += server->cloud == cloud && !server->foreign && server->died_us == NEVER;
    return count;
}

static int add_server(struct world *world, int cloud, const char *name)
{
    g_assert(world->server_count < MOST_SERVERS);
    struct server *server = &world->servers[world->server_count];
    *server = (struct server){
        .cloud = cloud, .broken = fault(world, 2), .born_us = world->now_us, .died_us = NEVER};
    FLEET_SET_TEXT(server->name, name);
    return world->server_count++;
}

static void take_effect(struct world *world, struct call *call)
{
    int cloud = call->action.cloud;
    call->effect_us = NEVER;
    if (call->action.kind == ACTION_DELETE) {
        struct server *server = &world->servers[call->target];
        require(world, !server->foreign, "a foreign server was deleted");
        require(world, used_cores(world, call->target) == 0, "a busy node was deleted");
        server->died_us = MIN(server->died_us, world->now_us);
        return;
    }
    for (int i = 0; i < world->server_count && world->policies[cloud].unique_names; i++)
        if (world->servers[i].died_us == NEVER && strcmp(world->servers[i].name, call->action.node) == 0)
            call->target = i;
    if (call->target < 0)
        call->target = add_server(world, cloud, call->action.node);
    require(world, count_ours(world, cloud) <= world->policies[cloud].max_nodes, "over the cap");
}

static void start_call(struct world *world, const struct action *action)
{
    g_assert(world->call_count < MOST_CALLS);
    struct call *call = &world->calls[world->call_count++];
    const struct rented_node *node = fleet_find(world->fleet, action->node);
    *call = (struct call){.action = *action,
                          .target = node ? server_of(node) : -1,
                          .began_us = world->now_us,
                          .effect_us = NEVER,
                          .reply_us = world->now_us + draw(world, CALL_TICKS) * TICK_US,
                          .outcome = REPLY_DONE};
    world->creates += action->kind == ACTION_CREATE;
    if (fault(world, 2))
        call->outcome = draw(world, 2) ? REPLY_REFUSED : REPLY_UNKNOWN;
    if ((action->kind != ACTION_CREATE && action->kind != ACTION_DELETE) || call->outcome != REPLY_DONE)
        return;
    call->effect_us = call->reply_us;
    if (fault(world, 1)) {
        call->outcome = REPLY_UNKNOWN;
        call->effect_us = world->now_us + draw(world, CALL_TICKS + 2) * TICK_US;
    } else if (action->kind == ACTION_CREATE && fault(world, 4)) {
        call->outcome = REPLY_FAILED;
    } else if (action->kind == ACTION_DELETE && fault(world, 2)) {
        call->effect_us = draw(world, 2) ? NEVER : call->reply_us + TICK_US;
    }
}

static void describe(const struct world *world, int index, struct reply_server *entry)
{
    const struct server *server = &world->servers[index];
    g_autofree char *label = fleet_label(world->fleet, server->cloud);
    g_snprintf(entry->id, sizeof entry->id, "%d", index);
    FLEET_SET_TEXT(entry->name, server->name);
    FLEET_SET_TEXT(entry->label, server->foreign ? "another-queue" : label);
    FLEET_SET_TEXT(entry->address, "192.0.2.1");
}

/* A create lands up to a tick after the call's limit, so the list itself lags a tick less than list_lag. */
static void fill_list(struct world *world, const struct call *call, struct reply *reply)
{
    int64_t view_us = fault(world, 1) ? call->began_us - draw(world, LAG_TICKS) * TICK_US : world->now_us;
    reply->complete = !fault(world, 2);
    reply->offer = (struct cloud_offer){.cores = CORES, .price = 1};
    for (int i = 0; i < world->server_count; i++) {
        const struct server *server = &world->servers[i];
        if (server->cloud == call->action.cloud && server->born_us <= view_us && view_us < server->died_us &&
            (reply->complete || draw(world, 2)))
            describe(world, i, &reply->servers[reply->server_count++]);
    }
}

static void deliver(struct world *world, const struct call *call)
{
    static struct reply_server entries[MOST_SERVERS];
    struct reply reply = {.outcome = call->outcome, .servers = entries};
    const char *name = call->action.node;
    bool done = call->outcome == REPLY_DONE;
    reply.retry_after_us = call->outcome == REPLY_REFUSED ? draw(world, 3) * TICK_US : 0;
    if (call->action.kind == ACTION_LIST) {
        if (done)
            fill_list(world, call, &reply);
        results_listed(world->fleet, call->action.cloud, &reply, world->now_us);
    } else if (call->action.kind == ACTION_CREATE) {
        if (done)
            describe(world, call->target, &entries[reply.server_count++]);
        results_created(world->fleet, name, &reply, world->now_us);
    } else if (call->action.kind == ACTION_DELETE) {
        results_deleted(world->fleet, name, &reply, world->now_us);
    } else {
        const struct server *server = &world->servers[call->target];
        done &= !server->broken && server->died_us == NEVER;
        results_set_up(world->fleet, name, CORES, done ? NULL : "no route to host", world->now_us);
    }
    world->wake_us = world->now_us;
}

static void configure(struct world *world)
{
    fleet_configure(world->fleet, "first", &world->policies[0]);
    fleet_configure(world->fleet, "second", &world->policies[1]);
}

static void commit(struct world *world)
{
    fleet_free(world->committed);
    world->committed = fleet_copy(world->fleet);
}

/* Calls go on without the queue, which never hears of them. */
static bool maybe_crash(struct world *world)
{
    if (!fault(world, 12))
        return false;
    g_autoptr(json_t) stored = fleet_to_json(world->committed);
    fleet_free(world->fleet);
    world->fleet = fleet_from_json(stored, NULL);
    configure(world);
    for (int i = 0; i < world->call_count; i++)
        world->calls[i].lost = true;
    world->wake_us = world->down_until_us = world->now_us + (1 + draw(world, 4)) * TICK_US;
    world->crashes++;
    return true;
}

static void run_calls(struct world *world)
{
    for (int i = 0; i < world->call_count;) {
        struct call *call = &world->calls[i];
        if (call->effect_us <= world->now_us)
            take_effect(world, call);
        if (!call->lost && call->reply_us <= world->now_us) {
            call->lost = true;
            deliver(world, call);
        }
        if (call->lost && call->effect_us == NEVER)
            *call = world->calls[--world->call_count];
        else
            i++;
    }
}

/* The pool goes by what is committed. */
static void start_job(struct world *world, struct job *job)
{
    for (unsigned i = 0; i < world->committed->nodes->len && job->server < 0; i++) {
        const struct rented_node *node = fleet_node(world->committed, i);
        if (node->phase != NODE_READY)
            continue;
        struct node_use use = use_of(node, world);
        if (!use.unfit && use.free_cores >= (job->cores ? job->cores : CORES)) {
            job->server = server_of(node);
            job->ends_us = world->now_us + (1 + draw(world, 12)) * TICK_US;
            world->wake_us = world->now_us;
        }
    }
}

static void run_jobs(struct world *world)
{
    for (struct job *job = world->jobs; job < world->jobs + JOBS; job++) {
        if (job->server >= 0 && job->ends_us <= world->now_us) {
            job->done = world->servers[job->server].died_us == NEVER;
            job->server = -1;
            world->wake_us = world->now_us;
        }
        if (job->arrives_us == world->now_us)
            world->wake_us = world->now_us;
        if (!job->done && job->arrives_us <= world->now_us)
            start_job(world, job);
    }
}

static void run_queue(struct world *world)
{
    struct demand jobs[JOBS];
    struct planner_input input = {world->now_us, jobs, 0, use_of, world, fault(world, 10)};
    for (const struct job *job = world->jobs; job < world->jobs + JOBS; job++)
        if (!job->done && job->server < 0 && job->arrives_us <= world->now_us)
            jobs[input.job_count++] = (struct demand){.cores = job->cores, .clouds = DEMAND_ANY_CLOUD};
    g_autoptr(GArray) actions = planner_plan(world->fleet, &input, &world->wake_us);
    if (maybe_crash(world))
        return;
    commit(world);
    for (unsigned i = 0; i < actions->len && !maybe_crash(world); i++)
        if (g_array_index(actions, struct action, i).kind != ACTION_DRAIN)
            start_call(world, &g_array_index(actions, struct action, i));
}

static void harm_a_server(struct world *world)
{
    struct server *server = &world->servers[draw(world, world->server_count)];
    if (server->foreign || !fault(world, 3))
        return;
    if (draw(world, 2))
        server->died_us = MIN(server->died_us, world->now_us);
    else
        server->quarantined = true;
    world->wake_us = world->now_us;
}

static void begin(struct world *world, unsigned seed)
{
    world->random = seed * 0x9e3779b97f4a7c15U;
    world->fault_percent = seed % 10 == 0 ? 0 : draw(world, 60);
    world->fleet = fleet_new("queue");
    world->now_us = START_US - 100 * TICK_US;
    for (int i = 0; i < CLOUDS; i++) {
        world->policies[i] = (struct cloud_policy){.max_nodes = 1 - i + draw(world, 3),
                                                   .priority = draw(world, 2),
                                                   .unique_names = draw(world, 2),
                                                   .idle_us = draw(world, 4) * TICK_US,
                                                   .billing_us = draw(world, 2) * 24 * TICK_US,
                                                   .boot_us = 12 * TICK_US,
                                                   .call_us = CALL_TICKS * TICK_US,
                                                   .lag_us = LAG_TICKS * TICK_US,
                                                   .poll_us = TICK_US};
        world->servers[add_server(world, i, "theirs")].foreign = true;
    }
    if (fault(world, 1))
        add_server(world, 0, "orphan");
    world->now_us = START_US;
    for (struct job *job = world->jobs; job < world->jobs + JOBS; job++)
        *job = (struct job){.cores = draw(world, CORES + 1),
                            .arrives_us = START_US + draw(world, 50) * TICK_US,
                            .server = -1};
    configure(world);
    commit(world);
}

static bool is_settled(const struct world *world)
{
    for (int i = 0; i < JOBS; i++)
        if (!world->jobs[i].done)
            return false;
    for (int i = 0; i < world->call_count; i++)
        if (world->calls[i].effect_us != NEVER)
            return false;
    return world->now_us > CALM_US && world->committed->nodes->len == 0;
}

/* The queue plans only on a result or at the time that the last plan asked for, so a lost wake-up shows. */
static void live(struct world *world)
{
    for (; world->now_us < END_US && !world->violation && !is_settled(world); world->now_us += TICK_US) {
        harm_a_server(world);
        run_calls(world);
        if (world->now_us < world->down_until_us)
            continue;
        run_jobs(world);
        if (world->wake_us <= world->now_us)
            run_queue(world);
    }
    require(world, is_settled(world), "it never settled");
    require(world, count_ours(world, 0) + count_ours(world, 1) == 0, "a server leaked");
    require(world, world->fault_percent > 0 || world->creates <= JOBS,
            "more nodes than jobs, without a fault");
}

TEST(ten_thousand_histories_keep_the_cap_the_jobs_and_the_money)
{
    int violations = 0, crashes = 0, creates = 0;
    for (unsigned seed = 0; seed < HISTORIES; seed++) {
        g_autofree struct world *world = g_new0(struct world, 1);
        begin(world, seed);
        live(world);
        if (world->violation && violations++ < 3)
            printf("\nseed %u: %s", seed, world->violation);
        crashes += world->crashes;
        creates += world->creates;
        fleet_free(world->fleet);
        fleet_free(world->committed);
    }
    printf("\n%d violations, %d crashes, %d creates ", violations, crashes, creates);
    CU_ASSERT_EQUAL(violations, 0);
    CU_ASSERT(crashes > HISTORIES && creates > HISTORIES);
}
