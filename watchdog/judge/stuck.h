/* Which ranks nobody can release, and a path through them. */
#pragma once

#include "watchdog/judge/needs.h"

struct needs_graph {
    int size;
    const struct rank_needs *ranks;
    const GArray *needs;
    const GPtrArray *sets;
};

/* A flag for each rank, and then for each set. A rank that is absent or unknown may yet act, and so releases
 * those that wait only for it. One in MPI_Finalize does so unless FINALIZE_IS_FINAL. The caller frees it. */
bool *stuck_find(const struct needs_graph *graph, bool only_certain, bool finalize_is_final);

/* Follows the waits from rank FIRST until a rank comes again or waits for nobody. Where it has the choice, it
 * goes on to a rank or set with a flag in PREFERRED, which may be NULL. Returns the ranks on the way. LOOP
 * gets the index of the one that the last waits for, or -1. */
GArray *stuck_walk(const struct needs_graph *graph, int first, const bool *preferred, int *loop);
