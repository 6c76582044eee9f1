#include "watchdog/judge/wait_graph.h"

static GArray *new_ranks(void)
{
    return g_array_new(FALSE, FALSE, sizeof(int));
}

static bool find_near_miss(struct wait_graph *graph, int rank, const struct need *need,
                           bool other_communicator)
{
    enum operation_kind kind = need->operation->kind;
    const struct unreceived *message =
        need->is_unmatched && (kind == OPERATION_RECEIVE || kind == OPERATION_PROBE)
            ? matching_near_miss(graph->sources.matching, rank, need->operation, other_communicator)
            : NULL;
    graph->finding.message = message;
    return message != NULL;
}

static void add_callers(struct call_group call_groups[2], const struct member_group *group, uint64_t order)
{
    for (int number = 0; group && number < group->size; number++) {
        const struct notes_collective *call = collectives_call_at(group->members[number].entry, order);
        for (int side = 0; call && side < 2; side++) {
            if (call_groups[side].ranks->len == 0)
                call_groups[side].call = *call;
            if (collectives_are_same(call, &call_groups[side].call)) {
                g_array_append_val(call_groups[side].ranks, group->members[number].rank);
                break;
            }
        }
    }
}

static bool differ_at(struct wait_graph *graph, const struct need *need, uint64_t order)
{
    struct call_group *call_groups = graph->finding.call_groups;
    const struct member_group *own = memberships_own(graph->sources.memberships, need->communicator);
    const struct member_group *peers = memberships_peers(graph->sources.memberships, need->communicator);
    g_array_set_size(call_groups[0].ranks, 0);
    g_array_set_size(call_groups[1].ranks, 0);
    add_callers(call_groups, own, order);
    add_callers(call_groups, peers != own ? peers : NULL, order);
    if (call_groups[1].ranks->len == 0)
        return false;
    if (call_groups[1].ranks->len < call_groups[0].ranks->len) {
        struct call_group larger = call_groups[0];
        call_groups[0] = call_groups[1];
        call_groups[1] = larger;
    }
    graph->finding.order = order;
    return true;
}

/* A small broadcast returns whatever the others have called, so the ranks may have parted some calls ago. */
static bool find_collective_mismatch(struct wait_graph *graph, const struct need *need, GHashTable *searched)
{
    if (need->operation->kind != OPERATION_COLLECTIVE || !need->set)
        return false;
    uint64_t last = need->operation->order;
    bool is_first = g_hash_table_add(searched, (void *)&need->communicator->id);
    for (uint64_t back = MIN(last, NOTES_HISTORY - 1) + 1;
         (is_first || need->set->mismatched_rank != NO_RANK) && back-- > 0;)
        if (differ_at(graph, need, last - back))
            return true;
    return false;
}

static bool is_absent(const struct wait_graph *graph, int rank)
{
    return graph->edges.ranks[rank].waiting == WAITING_ABSENT;
}

/* A flag for each absent rank that somebody waits for, and for each set that has one. */
static bool *find_roots(struct wait_graph *graph)
{
    const struct needs_graph *edges = &graph->edges;
    size_t size = (size_t)edges->size;
    bool *is_root = g_new0(bool, size + edges->sets->len);
    graph->is_awaited = g_new0(bool, size + edges->sets->len);
    for (unsigned i = 0; i < edges->needs->len; i++) {
        const struct need *need = &g_array_index(edges->needs, struct need, i);
        graph->is_awaited[need->set ? size + need->set->index : (size_t)need->peer] = true;
    }
    for (unsigned index = 0; index < edges->sets->len; index++) {
        const GArray *members = ((const struct rank_set *)edges->sets->pdata[index])->ranks;
        for (unsigned i = 0; graph->is_awaited[size + index] && i < members->len; i++) {
            graph->is_awaited[g_array_index(members, int, i)] = true;
            is_root[size + index] |= is_absent(graph, g_array_index(members, int, i));
        }
    }
    for (int rank = 0; rank < edges->size; rank++) {
        is_root[rank] = graph->is_awaited[rank] && is_absent(graph, rank);
        if (is_root[rank])
            g_array_append_val(graph->roots, rank);
    }
    return is_root;
}

struct search {
    const bool *is_root;
    const bool *in_cycle; /* or behind one */
    GHashTable *communicators;
};

static bool shows(struct wait_graph *graph, const struct search *search, enum finding_kind kind, int rank,
                  const struct need *need)
{
    switch (kind) {
    case FINDING_TAG_MISMATCH:
    case FINDING_COMMUNICATOR_MISMATCH:
        return find_near_miss(graph, rank, need, kind == FINDING_COMMUNICATOR_MISMATCH);
    case FINDING_COLLECTIVE_MISMATCH:
        return find_collective_mismatch(graph, need, search->communicators);
    case FINDING_ABSENT:
        return search->is_root[need->set ? graph->edges.size + (int)need->set->index : need->peer];
    default:
        return search->in_cycle[rank];
    }
}

static enum finding_kind find_first(struct wait_graph *graph, const struct search *search)
{
    for (enum finding_kind kind = FINDING_TAG_MISMATCH; kind <= FINDING_CYCLE; kind++) {
        for (int rank = 0; rank < graph->edges.size; rank++) {
            for (unsigned i = 0; i < graph->edges.ranks[rank].count; i++) {
                graph->finding.rank = rank;
                graph->finding.need = wait_graph_need(graph, rank, i);
                if (shows(graph, search, kind, rank, graph->finding.need))
                    return kind;
            }
        }
    }
    return FINDING_NONE;
}

static void find_finding(struct wait_graph *graph)
{
    struct wait_finding *finding = &graph->finding;
    g_autofree bool *is_root = find_roots(graph);
    g_autofree bool *in_cycle = stuck_find(&graph->edges, false, false);
    g_autoptr(GHashTable) communicators = g_hash_table_new(g_int64_hash, g_int64_equal);
    finding->kind = find_first(graph, &(struct search){is_root, in_cycle, communicators});
    finding->path =
        !finding->kind
            ? new_ranks()
            : stuck_walk(&graph->edges, finding->rank,
                         finding->kind == FINDING_CYCLE || graph->roots->len == 0 ? in_cycle : is_root,
                         &finding->loop);
    if (finding->kind == FINDING_CYCLE) {
        g_array_remove_range(finding->path, 0, (unsigned)MAX(finding->loop, 0));
        finding->loop = 0;
    }
}

/* Counts also stand still during one huge transfer. So some ranks must be stuck for certain, and all others
 * must wait for those. */
static bool is_proven(const struct wait_graph *graph)
{
    if (graph->finding.kind == FINDING_NONE || graph->finding.kind == FINDING_ABSENT)
        return false;
    g_autofree bool *surely = stuck_find(&graph->edges, true, true);
    g_autofree bool *likely = stuck_find(&graph->edges, false, true);
    bool some = false, all = true;
    for (int rank = 0; rank < graph->edges.size; rank++) {
        some |= surely[rank] && !graph->edges.ranks[rank].in_finalize;
        all &= likely[rank];
    }
    return some && all;
}

struct wait_graph *wait_graph_new(const struct traced_rank *ranks, int size)
{
    struct wait_graph *graph = g_new0(struct wait_graph, 1);
    struct memberships *memberships = memberships_new(ranks, size);
    struct rank_needs *by_rank = g_new0(struct rank_needs, (size_t)size);
    GArray *needs = g_array_new(FALSE, FALSE, sizeof(struct need));
    graph->sources = (struct needs_sources){ranks, memberships, matching_new(ranks, size, memberships),
                                            collectives_new(ranks)};
    for (int rank = 0; rank < size; rank++)
        by_rank[rank] = needs_find(&graph->sources, rank, needs);
    graph->edges = (struct needs_graph){size, by_rank, needs, collectives_sets(graph->sources.collectives)};
    graph->roots = new_ranks();
    graph->finding.call_groups[0].ranks = new_ranks();
    graph->finding.call_groups[1].ranks = new_ranks();
    find_finding(graph);
    graph->is_proven = is_proven(graph);
    return graph;
}

void wait_graph_free(struct wait_graph *graph)
{
    g_array_unref(graph->finding.path);
    g_array_unref(graph->finding.call_groups[0].ranks);
    g_array_unref(graph->finding.call_groups[1].ranks);
    g_array_unref(graph->roots);
    g_free(graph->is_awaited);
    g_array_unref((GArray *)graph->edges.needs);
    g_free((void *)graph->edges.ranks);
    collectives_free(graph->sources.collectives);
    matching_free(graph->sources.matching);
    memberships_free((struct memberships *)graph->sources.memberships);
    g_free(graph);
}

const char *wait_graph_kind_name(enum finding_kind kind)
{
    static const char *const names[] = {[FINDING_TAG_MISMATCH] = "tag-mismatch",
                                        [FINDING_COMMUNICATOR_MISMATCH] = "communicator-mismatch",
                                        [FINDING_COLLECTIVE_MISMATCH] = "collective-mismatch",
                                        [FINDING_ABSENT] = "absent",
                                        [FINDING_CYCLE] = "cycle"};
    return names[kind];
}

static int compare_ranks(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

GArray *wait_graph_awaited(const struct wait_graph *graph, int rank, unsigned most, unsigned *total)
{
    GArray *awaited = new_ranks();
    unsigned unlisted = 0;
    for (unsigned i = 0; i < graph->edges.ranks[rank].count; i++) {
        const struct need *need = wait_graph_need(graph, rank, i);
        const GArray *members = need->set ? need->set->ranks : NULL;
        unsigned taken = members ? MIN(members->len, most + 1) : 0;
        if (!members)
            g_array_append_val(awaited, need->peer);
        for (unsigned k = 0; k < taken; k++)
            if (g_array_index(members, int, k) != rank || members->len == 1)
                g_array_append_val(awaited, g_array_index(members, int, k));
        unlisted = MAX(unlisted, members ? members->len - taken : 0);
    }
    g_array_sort(awaited, compare_ranks);
    unsigned kept = 0;
    for (unsigned i = 0; i < awaited->len; i++)
        if (kept == 0 || g_array_index(awaited, int, i) != g_array_index(awaited, int, kept - 1))
            g_array_index(awaited, int, kept++) = g_array_index(awaited, int, i);
    *total = kept + unlisted;
    return g_array_set_size(awaited, MIN(kept, most));
}
