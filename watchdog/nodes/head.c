#include "watchdog/nodes/head.h"

#include <string.h>

#include "src/base/duration.h"
#include "watchdog/nodes/link.h"
#include "watchdog/nodes/requests.h"
#include "watchdog/nodes/starters.h"

#define MOST_NODES 20000
#define MOST_NAMED 4
#define FIRST_RETRY_US SECOND_US
#define LONGEST_RETRY_US (30 * SECOND_US)
#define STACKS_PATIENCE_US (8 * SECOND_US)
#define DETAILS_EVERY_US SECOND_US
#define POLL_US (5 * MILLISECOND_US)
/* A report lists no more ranks than about this. */
#define MOST_LISTED 4096

/* One ssh to a node, or one srun to all of an allocation. */
struct route {
    struct head *head;
    struct link *link;
    struct node *only_node; /* NULL for srun */
    GHashTable *nodes;      /* of an srun, by name */
    bool useless;           /* there is no supervisor to be had this way */
    int64_t retry_us;
    int64_t pause_us;
};

struct head {
    const struct session *session;
    struct events *events;
    struct scanner *scanner;
    struct roster roster;
    GHashTable *routes; /* by host; srun's by "" */
    char **ssh;
    GHashTable *hosts_heard_of; /* from nodes, whose daemons start other daemons */
    GHashTable *pending;        /* the nodes whose answer we are waiting for */
    GHashTable *troubles;       /* by node: why it cannot be seen */
    json_t *details;
    int64_t details_us;
    int64_t round;
    unsigned ended;
    bool warned;
    char *warning;
};

static void route_free(void *pointer)
{
    struct route *route = pointer;
    link_free(route->link);
    g_hash_table_unref(route->nodes);
    g_free(route);
}

struct head *head_new(const struct session *session, struct events *events, struct scanner *scanner,
                      struct pace pace)
{
    struct head *head = g_new(struct head, 1);
    *head = (struct head){.session = session,
                          .events = events,
                          .scanner = scanner,
                          .roster = roster_start(2 * pace.alive_us + 2 * SECOND_US),
                          .routes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, route_free),
                          .hosts_heard_of = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .pending = g_hash_table_new(NULL, NULL),
                          .troubles = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          .details = json_object()};
    return head;
}

void head_free(struct head *head)
{
    g_hash_table_unref(head->routes);
    g_hash_table_unref(head->hosts_heard_of);
    g_hash_table_unref(head->pending);
    g_hash_table_unref(head->troubles);
    roster_clear(&head->roster);
    g_strfreev(head->ssh);
    json_decref(head->details);
    g_free(head->warning);
    g_free(head);
}

/* Takes over WHY. A thousand nodes without yawatch get one warning, not a thousand. */
static void note_trouble(struct head *head, struct node *node, char *why, bool for_good)
{
    if (for_good && !head->warned)
        head->warning =
            g_strdup_printf("cannot watch %s: %s. The job runs on, but will not be reaped as stuck",
                            node ? node->name : "the allocation's nodes", why);
    head->warned |= for_good;
    g_hash_table_insert(head->troubles, node, why);
}

static struct node *node_of(struct route *route, const char *host)
{
    struct node *node = route->only_node ? route->only_node : g_hash_table_lookup(route->nodes, host);
    if (!node && route->head->roster.nodes->len < MOST_NODES) {
        node = roster_add(&route->head->roster, host, route);
        g_hash_table_insert(route->nodes, node->name, node);
    }
    return node;
}

static void on_exit_message(struct route *route, struct node *node, int status)
{
    bool had_run = node->heard_us != 0;
    node->unreachable = false;
    node->garbled = true;
    g_hash_table_remove(route->head->pending, node);
    if (status == 0)
        return;
    route->useless |= route->only_node && !had_run;
    note_trouble(route->head, node,
                 g_strdup(had_run ? "its supervisor has died"
                          : status == EXIT_NOT_FOUND
                              ? "yawatch is not installed there, or lacks a library"
                              : "its yawatch is of another version, or does not start"),
                 !had_run);
}

static void on_round_message(struct route *route, struct node *node, json_t *message)
{
    struct head *head = route->head;
    int64_t now_us = g_get_monotonic_time();
    roster_hear(&head->roster, node, json_object_get(message, "digest"), now_us);
    /* Nothing but its silence tells of a node behind srun. */
    node->unreachable = !route->only_node;
    route->pause_us = 0;
    g_hash_table_remove(head->troubles, node);
    const json_t *hosts = json_object_get(message, "hosts");
    for (size_t i = 0; i < json_array_size(hosts) && g_hash_table_size(head->hosts_heard_of) < MOST_NODES;
         i++) {
        const char *host = json_string_value(json_array_get(hosts, i));
        if (host && frames_is_host_name(host))
            g_hash_table_add(head->hosts_heard_of, g_strdup(host));
    }
    const json_t *error = json_object_get(message, "error");
    if (json_get_text(error, "text") && json_get_text(error, "source")) {
        g_autofree char *source = g_strdup_printf("%s:%s", node->name, json_get_text(error, "source"));
        scanner_quote(head->scanner, source, (uint64_t)json_integer_value(json_object_get(error, "line")),
                      json_get_text(error, "text"), now_us);
    }
}

static void on_message(const char *host, json_t *message, void *context)
{
    struct route *route = context;
    struct head *head = route->head;
    struct node *node = node_of(route, host);
    const char *version = json_get_text(message, "version");
    if (!node)
        return;
    if (json_object_get(message, "exit")) {
        on_exit_message(route, node, (int)json_integer_value(json_object_get(message, "exit")));
    } else if (version && strcmp(version, PACKAGE_VERSION) != 0) {
        route->useless |= route->only_node != NULL;
        note_trouble(head, node,
                     g_strdup_printf("it has yawatch %.20s, and this is " PACKAGE_VERSION, version), true);
    } else if (json_object_get(message, "ended")) {
        head->ended += (unsigned)json_integer_value(json_object_get(message, "ended"));
        node->digest.processes = (int)json_integer_value(json_object_get(message, "survivors"));
        g_hash_table_remove(head->pending, node);
    } else if (json_is_object(json_object_get(message, "details"))) {
        json_object_set(head->details, node->name, json_object_get(message, "details"));
        if (json_is_true(json_object_get(message, "stacks")))
            g_hash_table_remove(head->pending, node);
    } else {
        on_round_message(route, node, message);
    }
}

static void on_link_down(struct route *route)
{
    const char *complaint = route->link->complaint ? route->link->complaint : "the connection was closed";
    struct node *node = route->only_node;
    route->pause_us = CLAMP(route->pause_us * 2, FIRST_RETRY_US, LONGEST_RETRY_US);
    route->retry_us = g_get_monotonic_time() + route->pause_us;
    /* An sshd that turns us away is a machine that is alive. */
    if (node)
        node->unreachable = g_regex_match_simple("timed? ?out|not responding|No route|unreachable", complaint,
                                                 G_REGEX_CASELESS, 0);
    bool never_worked = node ? !node->heard_us : g_hash_table_size(route->nodes) == 0;
    if (!route->useless)
        note_trouble(route->head, node, g_strdup(complaint),
                     never_worked && route->pause_us > 2 * FIRST_RETRY_US);
    for (unsigned i = 0; !node && i < route->head->roster.nodes->len; i++) {
        struct node *behind = route->head->roster.nodes->pdata[i];
        behind->unreachable &= behind->link != route;
    }
}

void head_listen(struct head *head)
{
    GHashTableIter routes;
    g_hash_table_iter_init(&routes, head->routes);
    for (struct route *route; g_hash_table_iter_next(&routes, NULL, (void **)&route);)
        if (!link_read(route->link))
            on_link_down(route);
}

void head_count_writes(struct head *head, struct sample *sample)
{
    if (g_hash_table_size(head->routes) == 0)
        return;
    sample->spans_nodes = true;
    sample->writers_elsewhere = head->roster.writers;
    head->roster.writers = (struct writers){0};
    sample->output.bytes += head->roster.output_bytes;
    sample->output.library_lines += head->roster.library_lines;
}

/* HOST is "" for the whole allocation. */
static void want_route(struct head *head, const char *host)
{
    struct route *route = g_hash_table_lookup(head->routes, host);
    if (!route && g_hash_table_size(head->routes) < MOST_NODES) {
        g_autofree char *name =
            g_strdup_printf("%u/%s", g_hash_table_size(head->routes), head->session->marker);
        int64_t lost_after_us = head->session->settings->values[SETTING_LOST_AFTER].number;
        route = g_new(struct route, 1);
        *route = (struct route){.head = head, .nodes = g_hash_table_new(g_str_hash, g_str_equal)};
        route->link =
            link_new(*host ? link_ssh_command(head->ssh, host, name, lost_after_us) : link_srun_command(name),
                     on_message, route);
        route->only_node = *host ? roster_add(&head->roster, host, route) : NULL;
        g_hash_table_insert(head->routes, g_strdup(host), route);
    }
    if (route && route->only_node)
        route->only_node->wanted = true;
}

static void update_routes(struct head *head, const struct starters *starters)
{
    if (!head->ssh)
        head->ssh = g_strdupv(starters->ssh);
    for (unsigned i = 0; i < head->roster.nodes->len; i++)
        ((struct node *)head->roster.nodes->pdata[i])->wanted = false;
    if (starters->srun)
        want_route(head, "");
    for (unsigned i = 0; i < starters->hosts->len; i++)
        want_route(head, starters->hosts->pdata[i]);
    if (starters->hosts->len == 0)
        g_hash_table_remove_all(head->hosts_heard_of);
    GHashTableIter hosts;
    g_hash_table_iter_init(&hosts, head->hosts_heard_of);
    for (void *host; g_hash_table_iter_next(&hosts, &host, NULL);)
        want_route(head, host);
}

static void connect_if_due(struct route *route)
{
    if (route->link->requests >= 0 || route->useless || g_get_monotonic_time() < route->retry_us)
        return;
    if (!link_connect(route->link)) {
        on_link_down(route);
        return;
    }
    g_autoptr(json_t) greeting = requests_greeting(route->head->session->settings);
    link_send(route->link, greeting);
    keeper_hand_link(&route->head->events->keeper, route->link->requests);
}

/* Takes over REQUEST. */
static void tell_all(struct head *head, json_t *request, bool connect)
{
    GHashTableIter routes;
    g_hash_table_iter_init(&routes, head->routes);
    for (struct route *route; g_hash_table_iter_next(&routes, NULL, (void **)&route);) {
        if (connect)
            connect_if_due(route);
        link_send(route->link, request);
    }
    json_decref(request);
}

static int most_listed_by_each(const struct head *head)
{
    return (int)MAX(MOST_LISTED / MAX(head->roster.nodes->len, 1), 2);
}

/* A step may run on any of its nodes. */
static bool sees_whole_allocation(const struct head *head, int64_t now_us)
{
    const struct route *allocation = g_hash_table_lookup(head->routes, "");
    const char *count = g_getenv("SLURM_JOB_NUM_NODES");
    guint64 in_sight = 0;
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        in_sight += node->link == allocation && !roster_is_silent(&head->roster, node, now_us);
    }
    return in_sight >= (count ? g_ascii_strtoull(count, NULL, 10) : 1);
}

const struct summary *head_merge(struct head *head, const struct summary *local, const struct family *family,
                                 const struct roles *roles)
{
    g_auto(Starters) starters = starters_find(family);
    update_routes(head, &starters);
    if (g_hash_table_size(head->routes) == 0)
        return local;
    struct digest own = digest_of_summary(local);
    own.has_stray_work = starters.stray || (starters.srun && !sees_whole_allocation(head, local->now_us));
    roles_count(roles, &own.accounted, &own.size);
    /* A script around srun is no rank, though we cannot tell that from here. */
    int plain_rank;
    if (roles_is_plain(roles, &plain_rank))
        memset(own.stances, 0, sizeof own.stances);
    const struct summary *whole = roster_merge(&head->roster, local, &own, starters.srun);
    bool details = session_keeps_report(head->session) &&
                   local->now_us - head->details_us >= DETAILS_EVERY_US * (1 + head->roster.nodes->len / 100);
    head->details_us = details ? local->now_us : head->details_us;
    tell_all(head,
             json_pack("{ss sI sb sb si}", "do", "round", "round", (json_int_t)++head->round, "rest",
                       (local->reasons & (REASONS_MAIN_LINE | REASONS(RECENT_WORK))) || head->roster.progress,
                       "search", (whole->reasons & REASONS_ELSEWHERE) != 0, "list",
                       details ? most_listed_by_each(head) : 0),
             true);
    return whole;
}

const struct roster *head_roster(const struct head *head)
{
    return &head->roster;
}

bool head_is_up_to_date(const struct head *head)
{
    enum {
        ROUNDS_UNDER_WAY = 3
    };
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        if (node->digest.processes > 0 && node->digest.round < head->round - ROUNDS_UNDER_WAY)
            return false;
    }
    return true;
}

json_t *head_missing_names(const struct head *head)
{
    json_t *names = json_array();
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        if (roster_misses(&head->roster, node, g_get_monotonic_time()))
            json_array_append_new(names, json_string(node->name));
    }
    return names;
}

char *head_describe_missing(const struct head *head)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *why = NULL;
    unsigned count = 0;
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        const char *trouble = g_hash_table_lookup(head->troubles, node);
        if (!roster_misses(&head->roster, node, g_get_monotonic_time()) && !(trouble && !node->heard_us))
            continue;
        if (++count <= MOST_NAMED)
            g_string_append_printf(text, "%s%s", count > 1 ? ", " : "", node->name);
        why = why ? why : trouble;
    }
    if (count > MOST_NAMED)
        g_string_append_printf(text, " and %u more", count - MOST_NAMED);
    return count ? g_strdup_printf("%s cannot be seen (%s)", text->str, why ? why : "no answer") : NULL;
}

/* Takes over REQUEST. Waits for the nodes that are in sight. */
static void ask_all(struct head *head, json_t *request, int64_t patience_us)
{
    int64_t now_us = g_get_monotonic_time();
    g_hash_table_remove_all(head->pending);
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        struct node *node = head->roster.nodes->pdata[i];
        if (!roster_is_silent(&head->roster, node, head->roster.whole.now_us))
            g_hash_table_add(head->pending, node);
    }
    tell_all(head, request, false);
    while (g_hash_table_size(head->pending) > 0 && g_get_monotonic_time() < now_us + patience_us) {
        events_wait(head->events, g_get_monotonic_time() + POLL_US);
        head_listen(head);
    }
}

const json_t *head_details(struct head *head, bool with_stacks)
{
    if (g_hash_table_size(head->routes) == 0)
        return NULL;
    if (with_stacks) {
        json_object_clear(head->details);
        ask_all(head, json_pack("{ss si}", "do", "stacks", "list", most_listed_by_each(head)),
                STACKS_PATIENCE_US);
    }
    return head->details;
}

void head_each_rank(const struct head *head, void (*visit)(const json_t *rank, void *context), void *context)
{
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        if (roster_is_silent(&head->roster, node, head->roster.whole.now_us))
            continue;
        const json_t *ranks = json_object_get(json_object_get(head->details, node->name), "ranks");
        for (size_t k = 0; k < json_array_size(ranks); k++)
            visit(json_array_get(ranks, k), context);
    }
}

void head_skip(struct head *head, int64_t gap_us)
{
    roster_skip(&head->roster, gap_us);
}

void head_pause(struct head *head)
{
    tell_all(head, json_pack("{ss}", "do", "pause"), false);
}

unsigned head_end(struct head *head, int64_t patience_us, json_t *unconfirmed)
{
    /* An srun that is killed leaves its step to be cancelled, which shows as an error in the accounts. */
    const struct route *allocation = g_hash_table_lookup(head->routes, "");
    ask_all(head, json_loads(REQUESTS_END, 0, NULL), patience_us);
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        if (node->digest.processes > 0)
            json_array_append_new(unconfirmed, json_string(node->name));
    }
    int64_t deadline_us = g_get_monotonic_time() + 2 * SECOND_US;
    while (allocation && allocation->link->replies >= 0 && g_get_monotonic_time() < deadline_us) {
        events_wait(head->events, g_get_monotonic_time() + POLL_US);
        link_read(allocation->link);
    }
    return head->ended;
}

char *head_take_warning(struct head *head)
{
    return g_steal_pointer(&head->warning);
}
