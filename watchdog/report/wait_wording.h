/* The wait-for graph in words. Ranks go by their numbers in MPI_COMM_WORLD. The caller frees each result. */
#pragma once

#include "watchdog/judge/wait_graph.h"

/* What a rank with edges waits for, such as: MPI_Recv from 0, tag 17, on "halo". */
char *wait_wording_rank(const struct wait_graph *graph, int rank);

/* The finding in one sentence. There must be one. */
char *wait_wording_finding(const struct wait_graph *graph);

/* How an absent rank is, such as "is in MPI_Finalize". */
const char *wait_wording_absence(const struct wait_graph *graph, int rank, bool several);

/* Such as "rank 3" or "ranks 0-2, 7". It sorts RANKS. TOTAL is their number, of which they may be only the
 * first. */
void wait_wording_append_ranks(GString *text, GArray *ranks, unsigned total);
