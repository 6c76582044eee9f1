/* What each rank waits for: the edges of the wait-for graph. An edge that is in doubt is left out. */
#pragma once

#include "watchdog/judge/collectives.h"
#include "watchdog/judge/matching.h"

struct need {
    const struct notes_operation *operation;
    const struct notes_communicator *communicator;
    int peer;                   /* in the world; NO_RANK if SET is given */
    const struct rank_set *set; /* or NULL */
    bool is_unmatched;          /* by the counts, and not only because the call has no other peer */
    bool is_certain;            /* the operation cannot end before this peer acts, however fast all else is */
};

enum waiting {
    WAITING_UNKNOWN,
    WAITING_ABSENT, /* outside MPI, stopped, gone or in MPI_Finalize */
    WAITING_FOR_RANKS,
};

struct rank_needs {
    enum waiting waiting;
    bool in_finalize;
    bool is_any; /* one of its needs would do */
    enum recorded_call call;
    unsigned first, count; /* among all needs */
};

struct needs_sources {
    const struct traced_rank *ranks;
    const struct memberships *memberships;
    struct matching *matching;
    struct collectives *collectives;
};

/* Appends RANK's to NEEDS, of struct need. */
struct rank_needs needs_find(const struct needs_sources *sources, int rank, GArray *needs);
