/* The wait-for graph and the slow ranks in the report. EVIDENCE is an attempt's, with its ranks. */
#pragma once

#include "src/record/json.h"
#include "watchdog/judge/wait_graph.h"

/* Sets "finding" and each rank's "waits_for" and "wait". The graph's roots, if it has any, become the
 * suspects. */
void wait_json_add_graph(json_t *evidence, const struct wait_graph *graph);

/* An object with "slow_ranks" and "slow_ranks_text". VIEWS, of struct rank_view, has all of the job's ranks,
 * and ENTRIES tells their hosts. */
json_t *wait_json_slow_ranks(const json_t *entries, const GArray *views);
