/* Carries out the planner's actions, and enters their results in the fleet. */
#pragma once

#include "src/queue/rental/rental.h"

/* ACTION has been committed. */
void operations_start(struct rental *rental, const struct action *action);

/* Ends the set-ups of nodes that are no longer wanted, as after boot_time. */
void operations_prune(struct rental *rental);

void operations_abandon(struct rental *rental);
