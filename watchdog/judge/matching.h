/* Which sends and receives have a partner. The messages under way are the senders' counts less the
 * receivers'. */
#pragma once

#include "watchdog/judge/memberships.h"

#define MIXED_TAGS (-2)

enum partner {
    PARTNER_UNKNOWN, /* the counts are missing, or do not tell */
    PARTNER_FOUND,   /* or may be */
    PARTNER_NONE,
};

/* Messages that have been sent to one rank, and that it has not finished receiving. */
struct unreceived {
    const struct notes_communicator *communicator; /* in the receiver's notes */
    int source;                                    /* in the communicator */
    int sender;                                    /* in the world */
    int tag_class;
    int tag; /* or MIXED_TAGS */
    uint64_t count;
};

struct matching;

struct matching *matching_new(const struct traced_rank *ranks, int size,
                              const struct memberships *memberships);
void matching_free(struct matching *matching);

/* For a send, a receive or a probe of RANK's. */
enum partner matching_find(struct matching *matching, int rank, const struct notes_operation *operation);

/* A message from the peer of RANK's receive that no receive will take, and that differs from the one that is
 * wanted only in its tag or, if OTHER_COMMUNICATOR, only in that. NULL for none. */
const struct unreceived *matching_near_miss(struct matching *matching, int rank,
                                            const struct notes_operation *receive, bool other_communicator);
