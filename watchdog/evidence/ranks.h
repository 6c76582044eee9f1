/* Folds processes and threads into one view for each rank. */
#pragma once

#include "watchdog/evidence/round.h"

/* Updates the summary's ranks, keeping those that have left a live launch as gone. */
void ranks_update(const struct round *round);

/* The rank that the process belongs to, or NULL. */
struct rank_view *ranks_find(const struct summary *summary, const struct process_sample *process);
