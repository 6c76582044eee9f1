#include "src/queue/rental/backlog.h"

#include "src/backends/names.h"
#include "src/queue/pool/contact.h"
#include "src/yascheduler/engine.h"

/* Later jobs get their nodes as these start. */
#define MOST_DEMANDS 10000

struct walk {
    const struct rental *rental;
    struct backlog *backlog;
    struct plan plan;
    int64_t now_us;
};

/* A cloud whose system is unknown suits, until one of its nodes shows otherwise. */
static uint32_t suitable_clouds(const struct rental *rental, const struct job *job)
{
    uint32_t clouds = DEMAND_ANY_CLOUD;
    for (unsigned i = 0; job->platforms && i < rental->fleet->clouds->len; i++) {
        const json_t *release = rental->cloud_states[i].release;
        if (release &&
            !engine_runs_on(&(struct engine){.platforms = job->platforms}, json_get_text(release, "ID"),
                            json_get_text(release, "ID_LIKE"), json_get_text(release, "VERSION_ID")))
            clouds &= ~(UINT32_C(1) << i);
    }
    return clouds;
}

/* Older nodes may be of an image that has been changed since. */
static void learn_releases(struct rental *rental)
{
    for (unsigned i = 0; i < rental->fleet->nodes->len; i++) {
        const struct rented_node *rented = fleet_node(rental->fleet, i);
        const struct pool_node *node = pool_find(rental->pool, rented->name);
        json_t *release = node ? json_object_get(node->greeting, "release") : NULL;
        if (!release || rented->ordered_us < rental->opened_us)
            continue;
        json_decref(rental->cloud_states[rented->cloud].release);
        rental->cloud_states[rented->cloud].release = json_incref(release);
    }
}

static enum store_step add_job(const struct job *job, void *context)
{
    struct walk *walk = context;
    struct backlog *backlog = walk->backlog;
    /* As if it started, so that an array asks for no more nodes than it may use. */
    if (!plan_offer(&walk->plan, job, walk->now_us))
        return plan_whole_array_waits(plan_wait_reason(&walk->plan, job, walk->now_us))
                   ? STORE_NEXT_SUBMISSION
                   : STORE_NEXT_JOB;
    if (!job->array_limit)
        g_array_set_size(walk->plan.running, walk->plan.running->len - 1);
    struct demand demand = {job->cores, suitable_clouds(walk->rental, job), .served_by = -1};
    g_array_append_val(backlog->demands, demand);
    int64_t *id = g_new(int64_t, 1);
    *id = job->id;
    g_hash_table_insert(backlog->places, id, GUINT_TO_POINTER(backlog->demands->len));
    return backlog->demands->len < MOST_DEMANDS ? STORE_NEXT_JOB : STORE_STOP;
}

struct backlog *backlog_read(struct rental *rental, int64_t now_us)
{
    const struct queue *queue = rental->queue;
    struct backlog *backlog = g_new0(struct backlog, 1);
    backlog->demands = g_array_new(FALSE, FALSE, sizeof(struct demand));
    backlog->places = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct walk walk = {rental, backlog, .now_us = now_us};
    learn_releases(rental);
    plan_reset(&walk.plan, 0, 0);
    g_array_append_vals(walk.plan.running, queue->plan.running->data, queue->plan.running->len);
    if (!queue->trouble)
        store_each_waiting(queue->store, BACKEND_SSH, add_job, &walk);
    backlog->wake_us = walk.plan.wake_us;
    plan_clear(&walk.plan);
    return backlog;
}

void backlog_free(struct backlog *backlog)
{
    if (!backlog)
        return;
    g_array_unref(backlog->demands);
    g_hash_table_unref(backlog->places);
    g_free(backlog);
}

/* A node that rests or is full still offers its cores: the next one would most likely do the same. */
static struct node_use use_of(const struct rented_node *rented, void *context)
{
    const struct rental *rental = context;
    const struct pool_node *node = pool_find(rental->pool, rented->name);
    if (!node)
        return (struct node_use){.idle = true,
                                 .unfit = !g_hash_table_contains(rental->arrivals, rented->name),
                                 .free_cores = rented->cores};
    bool takes_jobs = node->stored.mode == NODE_ENABLED && !contact_is_out(node);
    return (struct node_use){.idle = node->attempts->len == 0,
                             .unfit =
                                 node->lost || node->stored.quarantine || node->stored.mode == NODE_LEAVING,
                             .free_cores = takes_jobs ? pool_free_cores(node) : 0};
}

struct planner_input backlog_input(struct rental *rental, struct backlog *backlog, int64_t now_us)
{
    return (struct planner_input){now_us, (struct demand *)(void *)backlog->demands->data,
                                  backlog->demands->len, use_of, .context = rental};
}

static bool awaits_node(const struct fleet *fleet, int cloud)
{
    for (unsigned i = 0; i < fleet->nodes->len; i++)
        if (fleet_node(fleet, i)->cloud == cloud && fleet_node(fleet, i)->phase < NODE_READY)
            return true;
    return false;
}

char *backlog_explain(const struct rental *rental, const struct job *job, int64_t now_us)
{
    if (!rental || rental->configs->len == 0)
        return NULL;
    if (!rental->queue->config.rent)
        return g_strdup("nothing is rented while rent is no; see yanodes --dry-run");
    const struct backlog *backlog = rental->backlog;
    unsigned place = backlog ? GPOINTER_TO_UINT(g_hash_table_lookup(backlog->places, &job->id)) : 0;
    if (!place)
        return g_strdup("waits for a rented node");
    const struct demand *demand = &g_array_index(backlog->demands, struct demand, place - 1);
    int cloud = demand->served_by;
    const struct cloud *server = cloud >= 0 ? fleet_cloud(rental->fleet, cloud) : NULL;
    if (server && server->listed && !server->failures && !awaits_node(rental->fleet, cloud))
        return NULL;
    char *reason = planner_explain(rental->fleet, demand, now_us);
    return reason ? reason : g_strdup("no cloud has an image for its engine's platforms");
}
