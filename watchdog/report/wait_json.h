/* The wait-for graph and the slow ranks in the report. EVIDENCE is an attempt's, with its ranks. */
#pragma once

#include "src/record/json.h"
#include "watchdog/judge/wait_graph.h"

/* Sets "finding" and each rank's "waits_for" and "wait". The graph's roots, if it has any, become the
 * suspects. */
void wait_json_add_graph(json_t *evidence, const struct wait_graph *graph);

/* Sets "slow_ranks" and "slow_ranks_text" from VIEWS, of struct rank_view, which has all of the job's ranks.
 */
void wait_json_add_slow_ranks(json_t *evidence, const GArray *views);
