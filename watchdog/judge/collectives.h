/* Who has not reached a collective, by each member's place in its communicator's order. */
#pragma once

#include "watchdog/judge/memberships.h"

/* Ranks that wait in one collective share this, so a large job needs no edge for each pair. */
struct rank_set {
    GArray *ranks;       /* of int, in the world */
    bool is_any;         /* one of them would do */
    int mismatched_rank; /* one that has made another call at this place, or NO_RANK */
    bool lacks_root;
    unsigned index; /* among all sets */
};

struct collectives;

struct collectives *collectives_new(const struct traced_rank *ranks);
void collectives_free(struct collectives *collectives);

/* Of struct rank_set, by index. */
const GPtrArray *collectives_sets(const struct collectives *collectives);

/* Those of PEERS that OPERATION, on the communicator ENTRY, has to wait for. NULL when that cannot be told.
 */
const struct rank_set *collectives_missing(struct collectives *collectives, const struct member_group *peers,
                                           const struct notes_communicator *entry,
                                           const struct notes_operation *operation);

/* All of PEERS, as the senders to a receive from any source. NULL if one is not known. */
const struct rank_set *collectives_anyone(struct collectives *collectives, const struct member_group *peers);

/* What a member has called at this place, or NULL if it has not come there or has long passed it. */
const struct notes_collective *collectives_call_at(const struct notes_communicator *entry, uint64_t order);

static inline bool collectives_are_same(const struct notes_collective *left,
                                        const struct notes_collective *right)
{
    return left->call == right->call && left->root == right->root;
}
