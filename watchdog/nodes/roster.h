/* The head's knowledge of the other nodes. Pure: digests and the time go in, and a summary of the whole job
 * comes out. */
#pragma once

#include "watchdog/nodes/digest.h"

struct node {
    char *name;
    void *link;
    bool wanted;      /* the job is known to have started something there */
    bool unreachable; /* its silence is the network's or the machine's, and not just our supervisor's */
    bool garbled;
    int64_t heard_us; /* 0 for never */
    bool fresh;       /* heard since the last merge */
    bool was_fresh;   /* at the last merge */
    struct digest digest;
};

struct roster {
    GPtrArray *nodes;
    int64_t late_us;
    struct writers writers; /* of all nodes, since the head's last sample */
    int64_t output_bytes;   /* totals */
    int64_t library_lines;
    int64_t counted_us;
    int64_t done_us;
    bool ranks_seen;

    /* Of the last merge. */
    struct digest own;
    bool step_pending;
    bool progress;   /* some node's main threads had moved */
    int64_t cost_us; /* the costliest node's */
    struct summary whole;
};

/* A node that has not answered for LATE_US is out of sight. */
struct roster roster_start(int64_t late_us);
void roster_clear(struct roster *roster);

struct node *roster_add(struct roster *roster, const char *name, void *link);

/* NUMBERS that are no digest make the node unknown until its next. */
void roster_hear(struct roster *roster, struct node *node, const json_t *numbers, int64_t now_us);

bool roster_is_silent(const struct roster *roster, const struct node *node, int64_t now_us);

/* Whether the job's fate hangs on a node that is silent. */
bool roster_misses(const struct roster *roster, const struct node *node, int64_t now_us);

/* OWN is the digest of LOCAL, with the head's ranks counted. The ranks of the result are LOCAL's.
 * STEP_PENDING: an srun is alive, and may be waiting for its turn. */
const struct summary *roster_merge(struct roster *roster, const struct summary *local,
                                   const struct digest *own, bool step_pending);

/* We were suspended for GAP_US, so the nodes' silence meant nothing. */
void roster_skip(struct roster *roster, int64_t gap_us);
