#include "watchdog/judge/stuck.h"

/* The edges between nodes, which are the ranks and then the sets, as lists of those that wait for each. */
struct waiters {
    int *first; /* for each node, an index into EDGES, or -1 */
    GArray *edges;
};

struct edge {
    int waiter;
    int next;
};

static const struct need *need_of(const struct needs_graph *graph, int rank, unsigned index)
{
    return &g_array_index(graph->needs, struct need, graph->ranks[rank].first + index);
}

static int node_of(const struct needs_graph *graph, const struct need *need)
{
    return need->set ? graph->size + (int)need->set->index : need->peer;
}

static void add_edge(struct waiters *waiters, int waiter, int awaited)
{
    struct edge edge = {waiter, waiters->first[awaited]};
    waiters->first[awaited] = (int)waiters->edges->len;
    g_array_append_val(waiters->edges, edge);
}

/* These two return how many of the node's edges must be released to release it. */
static int add_rank(const struct needs_graph *graph, int rank, bool only_certain, struct waiters *waiters)
{
    const struct rank_needs *needs = &graph->ranks[rank];
    int count = 0;
    for (unsigned i = 0; i < needs->count; i++) {
        if (only_certain && !need_of(graph, rank, i)->is_certain)
            continue;
        add_edge(waiters, rank, node_of(graph, need_of(graph, rank, i)));
        count++;
    }
    return needs->is_any ? count > 0 && count == (int)needs->count : count;
}

static int add_set(const struct needs_graph *graph, const struct rank_set *set, struct waiters *waiters)
{
    for (unsigned i = 0; i < set->ranks->len; i++)
        add_edge(waiters, graph->size + (int)set->index, g_array_index(set->ranks, int, i));
    return set->is_any ? set->ranks->len > 0 : (int)set->ranks->len;
}

bool *stuck_find(const struct needs_graph *graph, bool only_certain, bool finalize_is_final)
{
    size_t nodes = (size_t)graph->size + graph->sets->len;
    g_autofree int *first = g_new(int, nodes);
    g_autofree int *left = g_new(int, nodes);
    g_autofree int *released = g_new(int, nodes);
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct edge));
    struct waiters waiters = {first, edges};
    size_t count = 0;
    for (size_t node = 0; node < nodes; node++)
        first[node] = -1;
    for (int node = 0; node < (int)nodes; node++) {
        left[node] = node >= graph->size ? add_set(graph, graph->sets->pdata[node - graph->size], &waiters)
                     : graph->ranks[node].in_finalize ? finalize_is_final
                                                      : add_rank(graph, node, only_certain, &waiters);
        if (left[node] == 0)
            released[count++] = node;
    }
    for (size_t next = 0; next < count; next++) {
        for (int at = first[released[next]]; at >= 0; at = g_array_index(edges, struct edge, at).next) {
            int waiter = g_array_index(edges, struct edge, at).waiter;
            if (--left[waiter] == 0)
                released[count++] = waiter;
        }
    }
    bool *stuck = g_new(bool, nodes);
    for (size_t node = 0; node < nodes; node++)
        stuck[node] = left[node] > 0;
    return stuck;
}

/* A receive from any source counts its own rank among the senders, which is worth showing only as a last
 * resort. */
static int member_of(const struct rank_set *set, int rank, const bool *preferred)
{
    int fallback = rank;
    for (unsigned i = 0; i < set->ranks->len; i++) {
        int member = g_array_index(set->ranks, int, i);
        if (member != rank && (!preferred || preferred[member]))
            return member;
        fallback = fallback == rank ? member : fallback;
    }
    return fallback;
}

static int next_rank(const struct needs_graph *graph, int rank, const bool *preferred)
{
    const struct need *chosen = NULL;
    for (unsigned i = graph->ranks[rank].count; i-- > 0;)
        if (!chosen || !preferred || preferred[node_of(graph, need_of(graph, rank, i))])
            chosen = need_of(graph, rank, i);
    return !chosen ? NO_RANK : chosen->set ? member_of(chosen->set, rank, preferred) : chosen->peer;
}

GArray *stuck_walk(const struct needs_graph *graph, int first, const bool *preferred, int *loop)
{
    GArray *path = g_array_new(FALSE, FALSE, sizeof(int));
    g_autofree int *position = g_new0(int, (size_t)graph->size);
    int rank = first;
    for (; rank != NO_RANK && !position[rank]; rank = next_rank(graph, rank, preferred)) {
        g_array_append_val(path, rank);
        position[rank] = (int)path->len;
    }
    *loop = rank == NO_RANK ? -1 : position[rank] - 1;
    return path;
}
