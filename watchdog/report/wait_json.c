#include "watchdog/report/wait_json.h"

#include "watchdog/judge/slow_ranks.h"
#include "watchdog/report/wait_wording.h"

#define MOST_AWAITED 256
#define MOST_IN_CORE 8
#define MOST_HOSTS_NAMED 3

static json_t *ranks_to_json(const GArray *ranks)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < ranks->len; i++)
        json_array_append_new(list, json_integer(g_array_index(ranks, int, i)));
    return list;
}

static json_t *take_text(char *text)
{
    json_t *json = json_text(text);
    g_free(text);
    return json;
}

static json_t *core_text(const struct wait_graph *graph, int rank)
{
    enum waiting waiting = graph->edges.ranks[rank].waiting;
    return waiting == WAITING_FOR_RANKS
               ? take_text(wait_wording_rank(graph, rank))
               : json_string(waiting == WAITING_ABSENT ? wait_wording_absence(graph, rank, false)
                                                       : "waits for ranks that are not known");
}

/* Of a long path, its start and its end. */
static json_t *core_to_json(const struct wait_graph *graph)
{
    const GArray *path = graph->finding.path;
    json_t *core = json_array();
    for (unsigned i = 0; i < path->len; i++) {
        int rank = g_array_index(path, int, i);
        int next = i + 1 < path->len ? (int)i + 1 : graph->finding.loop;
        if (i + 2 < MOST_IN_CORE || i + 1 == path->len || (int)i == graph->finding.loop)
            json_array_append_new(
                core, json_pack("{si so so}", "rank", rank, "text", core_text(graph, rank), "waits_for",
                                next < 0 ? json_null() : json_integer(g_array_index(path, int, next))));
    }
    return core;
}

static int compare_ranks(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* RANKS is sorted. */
static bool has_rank(const GArray *ranks, int rank)
{
    return ranks->len > 0 && bsearch(&rank, ranks->data, ranks->len, sizeof rank, compare_ranks);
}

/* The graph's roots; else those that the stacks suggest, unless the graph shows that nobody waits for them.
 */
static GArray *find_suspects(const json_t *by_stacks, const struct wait_graph *graph)
{
    if (graph->roots->len > 0)
        return g_array_ref(graph->roots);
    GArray *suspects = g_array_new(FALSE, FALSE, sizeof(int));
    for (size_t i = 0; i < json_array_size(by_stacks); i++) {
        int rank = (int)json_integer_value(json_array_get(by_stacks, i));
        if (!graph->finding.kind || (rank >= 0 && rank < graph->edges.size && graph->is_awaited[rank]))
            g_array_append_val(suspects, rank);
    }
    return suspects;
}

static void add_rank(json_t *entry, const struct wait_graph *graph, const GArray *suspects)
{
    json_int_t number = json_integer_value(json_object_get(entry, "rank"));
    if (number < 0 || number >= graph->edges.size)
        return;
    int rank = (int)number;
    json_object_set_new(entry, "suspect", json_boolean(has_rank(suspects, rank)));
    if (graph->edges.ranks[rank].waiting == WAITING_UNKNOWN)
        return;
    unsigned total;
    g_autoptr(GArray) awaited = wait_graph_awaited(graph, rank, MOST_AWAITED, &total);
    json_object_set_new(entry, "waits_for", ranks_to_json(awaited));
    if (total > awaited->len)
        json_object_set_new(entry, "waits_for_count", json_integer(total));
    if (total > 0)
        json_object_set_new(entry, "wait", take_text(wait_wording_rank(graph, rank)));
}

void wait_json_add_graph(json_t *evidence, const struct wait_graph *graph)
{
    const json_t *ranks = json_object_get(evidence, "ranks");
    g_autoptr(GArray) suspects = find_suspects(json_object_get(evidence, "suspects"), graph);
    for (size_t i = 0; i < json_array_size(ranks); i++)
        add_rank(json_array_get(ranks, i), graph, suspects);
    json_object_set_new(evidence, "suspects", ranks_to_json(suspects));
    if (graph->finding.kind)
        json_object_set_new(evidence, "finding",
                            json_pack("{ss so so sb}", "kind", wait_graph_kind_name(graph->finding.kind),
                                      "text", take_text(wait_wording_finding(graph)), "core",
                                      core_to_json(graph), "proven", graph->is_proven));
}

static void append_hosts(GString *text, const json_t *entries, const GArray *ranks)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        int rank = (int)json_integer_value(json_object_get(entry, "rank"));
        const char *host = json_get_text(entry, "host");
        if (has_rank(ranks, rank) && g_hash_table_add(hosts, (void *)host) &&
            g_hash_table_size(hosts) <= MOST_HOSTS_NAMED)
            g_string_append_printf(text, "%s%s", g_hash_table_size(hosts) == 1 ? " on " : ", ", host);
    }
    if (g_hash_table_size(hosts) > MOST_HOSTS_NAMED)
        g_string_append_printf(text, " and %u more nodes", g_hash_table_size(hosts) - MOST_HOSTS_NAMED);
}

json_t *wait_json_slow_ranks(const json_t *entries, const GArray *views)
{
    g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(struct rank_share));
    bool is_one_launch = true;
    for (unsigned i = 0; i < views->len; i++) {
        const struct rank_view *view = &g_array_index(views, struct rank_view, i);
        is_one_launch &= view->launch == g_array_index(views, struct rank_view, 0).launch;
        if (view->has_share)
            g_array_append_vals(shares, &(struct rank_share){view->rank, view->in_mpi}, 1);
    }
    /* Ranks of different launches do not wait for each other. */
    struct slowness slowness = slow_ranks_find(g_array_set_size(shares, is_one_launch ? shares->len : 0));
    g_autoptr(GArray) slow = slowness.ranks;
    g_autoptr(GString) text = g_string_new(NULL);
    if (slow->len > 0) {
        wait_wording_append_ranks(text, slow, slow->len);
        append_hosts(text, entries, slow);
        g_string_append_printf(text,
                               " %s slow: in MPI for %.0f%% of the time, the others for %.0f%%; this costs "
                               "%.0f%% of the core-hours",
                               slow->len == 1 ? "is" : "are", slowness.their_share * 100,
                               slowness.others_share * 100, slowness.cost * 100);
    }
    return json_pack("{so so}", "slow_ranks", ranks_to_json(slow), "slow_ranks_text",
                     json_text(text->len ? text->str : NULL));
}
