/* The pool's and the clouds' part of the queue's figures. */
#include "src/backends/ssh/ssh_state.h"
#include "src/queue/metrics.h"
#include "src/queue/rental/overview.h"

static void add_pool(GString *text, const struct pool *pool)
{
    static const char *const states[] = {"alive",   "connecting",  "unknown", "lost",   "drained",
                                         "leaving", "quarantined", "full",    "resting"};
    int busy = 0;
    int available = 0;
    int64_t counts[G_N_ELEMENTS(states)] = {0};
    for (unsigned i = 0; i < pool->nodes->len; i++) {
        const struct pool_node *node = pool->nodes->pdata[i];
        const char *obstacle = pool_obstacle(node);
        busy += node_cores(&node->stored) - pool_free_cores(node);
        available += obstacle ? 0 : pool_free_cores(node);
        for (size_t state = 0; state < G_N_ELEMENTS(states); state++)
            counts[state] += g_str_equal(obstacle ? obstacle : "alive", states[state]);
    }
    metrics_describe(text, "nodes", "The pool's nodes.");
    for (size_t state = 0; state < G_N_ELEMENTS(states); state++)
        metrics_add_labelled(text, "nodes", "state", states[state], counts[state]);
    metrics_describe(text, "pool_cores", "The pool's cores.");
    metrics_add_labelled(text, "pool_cores", "state", "busy", busy);
    metrics_add_labelled(text, "pool_cores", "state", "free", available);
}

static void add_fleet(GString *text, const struct fleet *fleet)
{
    int clouds = (int)fleet->clouds->len;
    int counts[FLEET_MOST_CLOUDS][NODE_PHASE_COUNT] = {0};
    for (unsigned i = 0; i < fleet->nodes->len; i++)
        counts[fleet_node(fleet, i)->cloud][fleet_node(fleet, i)->phase]++;
    metrics_describe(text, "rented_nodes",
                     "Nodes of clouds, from their order until they are known to be gone.");
    for (int i = 0; i < clouds; i++)
        for (enum node_phase phase = 0; phase < NODE_PHASE_COUNT; phase++)
            g_string_append_printf(text, "yawatch_rented_nodes{cloud=\"%s\",state=\"%s\"} %d\n",
                                   fleet_cloud(fleet, i)->name, fleet_phase_name(phase), counts[i][phase]);
    metrics_describe(text, "cloud_cost_total", "The estimated rent so far, in the cloud's currency.");
    for (int i = 0; i < clouds; i++) {
        char cost[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(cost, sizeof cost, "%.4f", fleet_cloud_cost(fleet, i, g_get_real_time()));
        g_string_append_printf(text, "yawatch_cloud_cost_total{cloud=\"%s\"} %s\n",
                               fleet_cloud(fleet, i)->name, cost);
    }
    metrics_describe(text, "cloud_trouble",
                     "1 while a cloud fails, or has nodes and is no longer configured.");
    for (int i = 0; i < clouds; i++) {
        const struct cloud *cloud = fleet_cloud(fleet, i);
        g_autofree char *alarm = overview_alarm(fleet, i);
        metrics_add_labelled(text, "cloud_trouble", "cloud", cloud->name,
                             alarm || (cloud->configured && overview_trouble(cloud)));
    }
}

void ssh_add_metrics(void *state, GString *text)
{
    const struct ssh_state *ssh = state;
    add_pool(text, ssh->pool);
    if (ssh->rental)
        add_fleet(text, ssh->rental->fleet);
}
