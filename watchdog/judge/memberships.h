/* The members of each communicator, put together from what each rank has noted of its own place. */
#pragma once

#include "watchdog/evidence/rank_notes.h"
#include "watchdog/evidence/summary.h"

#define NO_RANK (-1)

/* One rank of MPI_COMM_WORLD. */
struct traced_rank {
    enum rank_status status;
    const struct rank_notes *notes; /* NULL if they are missing or unsound */
};

struct membership {
    int rank;                               /* in the world, or NO_RANK */
    const struct notes_communicator *entry; /* in that rank's notes, or NULL */
};

/* A communicator, or one side of an intercommunicator. */
struct member_group {
    uint64_t key;
    int size;
    bool is_counted;  /* all its members have counted all their messages */
    bool is_confused; /* the notes contradict each other */
    struct membership members[];
};

struct memberships;

struct memberships *memberships_new(const struct traced_rank *ranks, int size);
void memberships_free(struct memberships *memberships);

/* The group of the rank that has noted ENTRY, and the group that its peers' numbers refer to. They differ
 * only in an intercommunicator. NULL when it is not known. */
const struct member_group *memberships_own(const struct memberships *memberships,
                                           const struct notes_communicator *entry);
const struct member_group *memberships_peers(const struct memberships *memberships,
                                             const struct notes_communicator *entry);

static inline struct membership memberships_member(const struct member_group *group, int number)
{
    return group && number >= 0 && number < group->size ? group->members[number]
                                                        : (struct membership){NO_RANK, NULL};
}
