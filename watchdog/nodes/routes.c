#include "watchdog/nodes/routes.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/record/verdict.h"
#include "watchdog/nodes/inquiry.h"
#include "watchdog/nodes/link.h"
#include "watchdog/nodes/reachability.h"
#include "watchdog/nodes/requests.h"

#define FIRST_RETRY_US SECOND_US
#define LONGEST_RETRY_US (30 * SECOND_US)

/* One link: to one node, or to many at once. */
struct route {
    struct routes *routes;
    enum reach_way way;
    struct link *link;
    struct node *only_node; /* NULL for many */
    GHashTable *nodes;      /* those many, by name */
    struct reachability reachability;
    bool useless; /* there is no supervisor to be had this way */
    int64_t retry_us;
    int64_t pause_us;
};

struct routes {
    const struct session *session;
    struct events *events;
    struct roster *roster;
    struct routes_listener listener;
    GPtrArray *all;
    GHashTable *by_host;
    GHashTable *by_part;   /* those to many nodes */
    GHashTable *inquiries; /* by launcher */
    const GPtrArray *plan; /* for the allocation that the job uses now, or NULL */
    bool plan_is_fixed;
    GHashTable *hosts_heard_of; /* from nodes, whose daemons start other daemons */
    char **ssh;
};

static void route_free(void *pointer)
{
    struct route *route = pointer;
    link_free(route->link);
    reachability_stop(&route->reachability);
    g_hash_table_unref(route->nodes);
    g_free(route);
}

static void free_inquiry(void *inquiry)
{
    inquiry_free(inquiry);
}

struct routes *routes_new(const struct session *session, struct events *events, struct roster *roster,
                          struct routes_listener listener)
{
    struct routes *routes = g_new(struct routes, 1);
    *routes = (struct routes){.session = session,
                              .events = events,
                              .roster = roster,
                              .listener = listener,
                              .all = g_ptr_array_new_with_free_func(route_free),
                              .by_host = g_hash_table_new(g_str_hash, g_str_equal),
                              .by_part = g_hash_table_new(NULL, NULL),
                              .inquiries = g_hash_table_new_full(NULL, NULL, NULL, free_inquiry),
                              .hosts_heard_of = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return routes;
}

void routes_free(struct routes *routes)
{
    g_ptr_array_unref(routes->all);
    g_hash_table_unref(routes->by_host);
    g_hash_table_unref(routes->by_part);
    g_hash_table_unref(routes->inquiries);
    g_hash_table_unref(routes->hosts_heard_of);
    g_strfreev(routes->ssh);
    g_free(routes);
}

bool routes_exist(const struct routes *routes)
{
    return routes->all->len > 0;
}

static void tell_trouble(const struct routes *routes, struct node *node, char *why, bool lasting)
{
    routes->listener.on_trouble(node, why, lasting, routes->listener.context);
}

static struct node *node_of(struct route *route, const char *host)
{
    struct node *node = route->only_node ? route->only_node : g_hash_table_lookup(route->nodes, host);
    if (!node && route->routes->roster->nodes->len < REACH_MOST_NODES) {
        node = roster_add(route->routes->roster, host, route);
        g_hash_table_insert(route->nodes, node->name, node);
    }
    return node;
}

static void on_exit_message(struct route *route, struct node *node, int status)
{
    bool had_run = node->heard_us != 0;
    route->routes->listener.on_message(node, NULL, route->routes->listener.context);
    if (status == 0)
        return;
    route->useless |= route->only_node && !had_run;
    tell_trouble(route->routes, node,
                 g_strdup(had_run ? "its supervisor has died"
                          : status == EXIT_NOT_FOUND
                              ? "yawatch is not installed there, or lacks a library"
                              : "its yawatch is of another version, or does not start"),
                 !had_run);
}

static void note_hosts(struct routes *routes, const json_t *hosts)
{
    for (size_t i = 0;
         i < json_array_size(hosts) && g_hash_table_size(routes->hosts_heard_of) < REACH_MOST_NODES; i++) {
        const char *host = json_string_value(json_array_get(hosts, i));
        if (host && reach_is_host_name(host))
            g_hash_table_add(routes->hosts_heard_of, g_strdup(host));
    }
}

static void on_message(const char *host, json_t *message, void *context)
{
    struct route *route = context;
    struct routes *routes = route->routes;
    struct node *node = node_of(route, host);
    const char *version = json_get_text(message, "version");
    if (!node)
        return;
    node->unreachable = false;
    reachability_stop(&route->reachability);
    if (json_object_get(message, "exit")) {
        on_exit_message(route, node, (int)json_integer_value(json_object_get(message, "exit")));
    } else if (version && strcmp(version, PACKAGE_VERSION) != 0) {
        route->useless |= route->only_node != NULL;
        tell_trouble(routes, node,
                     g_strdup_printf("it has yawatch %.20s, and this is " PACKAGE_VERSION, version), true);
    } else if (json_get_text(message, "connection")) {
        if (route->way == REACH_SSH)
            reachability_learn(&route->reachability, json_get_text(message, "connection"));
    } else {
        route->pause_us = 0;
        note_hosts(routes, json_object_get(message, "hosts"));
        routes->listener.on_message(node, message, routes->listener.context);
    }
}

static void note_reachability(struct route *route, enum reachability_result result)
{
    if (result != REACHABILITY_NO_ANSWER_YET)
        route->only_node->unreachable = result == REACHABILITY_UNREACHABLE;
}

static void on_link_down(struct route *route)
{
    const char *complaint = route->link->complaint ? route->link->complaint : "the connection was closed";
    struct node *node = route->only_node;
    route->pause_us = CLAMP(route->pause_us * 2, FIRST_RETRY_US, LONGEST_RETRY_US);
    route->retry_us = g_get_monotonic_time() + route->pause_us;
    if (node && !route->useless)
        note_reachability(route, reachability_start(&route->reachability, g_get_monotonic_time()));
    bool never_worked = node ? !node->heard_us : g_hash_table_size(route->nodes) == 0;
    if (!route->useless)
        tell_trouble(route->routes, node, g_strdup(complaint),
                     never_worked && route->pause_us > 2 * FIRST_RETRY_US);
}

static int count_in_sight(const struct route *route, int64_t now_us)
{
    int count = 0;
    GHashTableIter nodes;
    g_hash_table_iter_init(&nodes, route->nodes);
    for (struct node *node; g_hash_table_iter_next(&nodes, NULL, (void **)&node);)
        count += !roster_is_silent(route->routes->roster, node, now_us);
    return count;
}

/* Nothing but its silence tells of a node behind a link to many. When all are silent, the link is at fault,
 * or the scheduler has suspended the job. */
static void mark_silent_nodes(const struct route *route, int64_t now_us)
{
    bool link_works = route->link->replies >= 0 && count_in_sight(route, now_us) > 0;
    GHashTableIter nodes;
    g_hash_table_iter_init(&nodes, route->nodes);
    for (struct node *node; g_hash_table_iter_next(&nodes, NULL, (void **)&node);)
        node->unreachable = link_works && !node->garbled;
}

void routes_listen(struct routes *routes)
{
    for (unsigned i = 0; i < routes->all->len; i++) {
        struct route *route = routes->all->pdata[i];
        if (!link_read(route->link))
            on_link_down(route);
        if (route->only_node)
            note_reachability(route, reachability_poll(&route->reachability, g_get_monotonic_time()));
        else
            mark_silent_nodes(route, g_get_monotonic_time());
    }
}

static struct route *add_route(struct routes *routes, const struct reach_part *part)
{
    /* Of two supervisors with one name on a node, the older leaves. So none counts a node's ranks twice when
     * two components of a job share it. */
    g_autofree char *name = part->host ? g_strdup_printf("%u/%s", routes->all->len, routes->session->marker)
                                       : g_strconcat("all/", routes->session->marker, NULL);
    int64_t lost_after_us = routes->session->settings->values[SETTING_LOST_AFTER].number;
    struct route *route = g_new(struct route, 1);
    *route = (struct route){.routes = routes,
                            .way = part->way,
                            .link = link_new(part, name, lost_after_us, on_message, route),
                            .nodes = g_hash_table_new(g_str_hash, g_str_equal),
                            .reachability = REACHABILITY_UNKNOWN};
    g_ptr_array_add(routes->all, route);
    if (part->host) {
        route->only_node = roster_add(routes->roster, part->host, route);
        g_hash_table_insert(routes->by_host, route->only_node->name, route);
    } else {
        g_hash_table_insert(routes->by_part, (void *)part, route);
    }
    return route;
}

static struct route *find_route(const struct routes *routes, const struct reach_part *part)
{
    return part->host ? g_hash_table_lookup(routes->by_host, part->host)
                      : g_hash_table_lookup(routes->by_part, part);
}

static void want_route(struct routes *routes, const struct reach_part *part)
{
    struct route *route = find_route(routes, part);
    if (!route && routes->all->len < REACH_MOST_NODES)
        route = add_route(routes, part);
    if (route && route->only_node)
        route->only_node->wanted = true;
}

static void want_ssh(struct routes *routes, char *host)
{
    want_route(routes,
               &(struct reach_part){.way = REACH_SSH, .host = host, .nodes = 1, .words = routes->ssh});
}

static const GPtrArray *plan_for(struct routes *routes, const struct launcher *scheduler)
{
    struct inquiry *inquiry = g_hash_table_lookup(routes->inquiries, scheduler);
    if (!inquiry)
        g_hash_table_insert(routes->inquiries, (void *)scheduler, inquiry = inquiry_new(scheduler));
    g_autoptr(GError) error = NULL;
    const GPtrArray *plan = inquiry_advance(inquiry, &error);
    if (error)
        tell_trouble(routes, NULL, g_strdup(error->message), true);
    return plan;
}

void routes_fix_plan(struct routes *routes, const GPtrArray *plan)
{
    routes->plan = plan;
    routes->plan_is_fixed = true;
}

void routes_update(struct routes *routes, const struct starters *starters)
{
    if (!routes->ssh)
        routes->ssh = g_strdupv(starters->ssh);
    for (unsigned i = 0; i < routes->roster->nodes->len; i++)
        ((struct node *)routes->roster->nodes->pdata[i])->wanted = false;
    if (!routes->plan_is_fixed)
        routes->plan = starters->allocation ? plan_for(routes, starters->allocation) : NULL;
    for (unsigned i = 0; routes->plan && i < routes->plan->len; i++)
        want_route(routes, routes->plan->pdata[i]);
    for (unsigned i = 0; i < starters->hosts->len; i++)
        want_ssh(routes, starters->hosts->pdata[i]);
    if (starters->hosts->len == 0)
        g_hash_table_remove_all(routes->hosts_heard_of);
    GHashTableIter hosts;
    g_hash_table_iter_init(&hosts, routes->hosts_heard_of);
    for (void *host; g_hash_table_iter_next(&hosts, &host, NULL);)
        want_ssh(routes, host);
}

bool routes_cover(const struct routes *routes, const struct starters *starters, int64_t now_us)
{
    for (unsigned i = 0; routes->plan && i < routes->plan->len; i++) {
        const struct reach_part *part = routes->plan->pdata[i];
        const struct route *route = find_route(routes, part);
        /* The roster itself misses a single node that is wanted. */
        if (!route || (!route->only_node && count_in_sight(route, now_us) < part->nodes))
            return false;
    }
    return routes->plan || !starters->allocation;
}

static void connect_if_due(struct route *route)
{
    if (route->link->requests >= 0 || route->useless || g_get_monotonic_time() < route->retry_us)
        return;
    if (!link_connect(route->link)) {
        on_link_down(route);
        return;
    }
    g_autoptr(json_t) greeting = requests_greeting(route->routes->session->settings);
    link_send(route->link, greeting);
    keeper_hand_link(&route->routes->events->keeper, route->link->requests);
}

void routes_tell(struct routes *routes, json_t *request, bool connect)
{
    for (unsigned i = 0; i < routes->all->len; i++) {
        struct route *route = routes->all->pdata[i];
        if (connect)
            connect_if_due(route);
        link_send(route->link, request);
    }
    json_decref(request);
}

bool routes_use_scheduler(const struct routes *routes)
{
    for (unsigned i = 0; i < routes->all->len; i++) {
        const struct route *route = routes->all->pdata[i];
        if ((route->way == REACH_ALL_AT_ONCE || route->way == REACH_REMOTE_SHELL) &&
            route->link->replies >= 0)
            return true;
    }
    return false;
}
