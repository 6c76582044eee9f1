/* Tells launchers, ranks and the script around them apart, and whether all ranks are in sight. */
#pragma once

#include "watchdog/probe/proc/leftovers.h"
#include "watchdog/probe/proc/proctree.h"

struct roles;

/* What the job's ranks show of their shared memory and session folders is noted in LEFTOVERS. */
struct roles *roles_new(struct leftovers *leftovers);
void roles_free(struct roles *roles);

/* The process tree is one node's part of a launch, whatever our own environment says. */
void roles_make_partial(struct roles *roles);
bool roles_is_partial(const struct roles *roles);

/* The row of the program that the process runs, or NULL. */
const struct launcher *roles_launcher_of(const struct proctable_row *row);

/* Call it after each proctree_refresh. */
void roles_update(struct roles *roles, const struct proctree *tree, int64_t now_us);

/* No launcher and no rank was ever seen, so the whole command counts as one rank, with this number. */
bool roles_is_plain(const struct roles *roles, int *rank);

/* UNSEEN_RANKS or UNSEEN_REMOTE when part of the job may be out of sight. */
reason_set roles_unseen(const struct roles *roles, const struct proctree *tree);

/* How many ranks the launch ID has, if all were started on this host; else 0. */
int roles_local_size(const struct roles *roles, int id);

/* Whether MEMBER is a starter whose ranks are not below it. */
bool roles_starts_elsewhere(const struct roles *roles, const struct member *member);

bool roles_is_starting(const struct roles *roles, const struct member *member, int64_t now_us);

/* Whether every rank of the launch ID is known to be, or have been, on this host. */
bool roles_all_accounted_for(const struct roles *roles, int id);

/* How many ranks the live launches, or else the last ones, have had here; and the largest live launch's size.
 */
void roles_count(const struct roles *roles, int *accounted, int *size);
