/* Which ranks the others wait for. */
#pragma once

#include "watchdog/evidence/summary.h"

/* Marks those that are stopped, asleep outside MPI or gone; else a clear minority that is in another call
 * than the rest. A symmetric deadlock has none. */
void suspects_mark(struct summary *summary);
