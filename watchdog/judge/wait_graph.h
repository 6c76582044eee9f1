/* Who waits for whom in a traced job, and what that comes to. It is a pure function of the ranks' notes. */
#pragma once

#include "watchdog/judge/stuck.h"

/* The first that fits is the finding. */
enum finding_kind {
    FINDING_NONE,
    FINDING_TAG_MISMATCH,
    FINDING_COMMUNICATOR_MISMATCH,
    FINDING_COLLECTIVE_MISMATCH,
    FINDING_ABSENT,
    FINDING_CYCLE,
};

/* Ranks that have made the same call at one place. */
struct call_group {
    struct notes_collective call;
    GArray *ranks;
};

struct wait_finding {
    enum finding_kind kind;
    int rank; /* one that waits because of it */
    const struct need *need;
    const struct unreceived *message; /* of a wrong tag or communicator */
    uint64_t order;                   /* of collectives that differ */
    struct call_group call_groups[2]; /* the smaller first */
    GArray *path;                     /* of ranks from RANK on, each of which waits for the next */
    int loop;                         /* the index of the one that the last waits for, or -1 */
};

struct wait_graph {
    struct needs_graph edges;
    struct needs_sources sources;
    struct wait_finding finding;
    bool *is_awaited; /* for each rank */
    GArray *roots;    /* the absent ranks that others wait for */
    bool is_proven;   /* no rank can ever go on, however long we wait */
};

/* RANKS has one for each of the world's, and must outlive the graph. */
struct wait_graph *wait_graph_new(const struct traced_rank *ranks, int size);
void wait_graph_free(struct wait_graph *graph);

/* Such as "tag-mismatch", as in the report. */
const char *wait_graph_kind_name(enum finding_kind kind);

static inline const struct need *wait_graph_need(const struct wait_graph *graph, int rank, unsigned index)
{
    return &g_array_index(graph->edges.needs, struct need, graph->edges.ranks[rank].first + index);
}

/* The first MOST of the ranks that RANK waits for, in order. TOTAL gets their number, which past MOST may
 * count some twice. The caller frees it. */
GArray *wait_graph_awaited(const struct wait_graph *graph, int rank, unsigned most, unsigned *total);
