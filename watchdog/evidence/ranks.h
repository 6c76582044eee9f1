/* Folds processes and threads into one view a rank, and says what the ranks together are waiting for. */
#pragma once

#include "watchdog/evidence/stacks.h"

/* Updates SUMMARY's ranks, keeping those that have left a live launch as gone. Returns whether a rank came
 * or went. */
bool ranks_update(struct summary *summary, const struct sample *sample, const struct counters *counters);

/* Gives each rank its stance, and fills in SUMMARY's excuse and what else follows from the stances. */
void ranks_assess(struct summary *summary, const struct sample *sample, const struct counters *counters,
                  const struct stacks *looks);

/* Sets what holds only when all ranks do the same, from the count of each stance. */
void ranks_conclude(struct summary *summary, const int64_t stances[STANCE_COUNT], bool all_seen);
