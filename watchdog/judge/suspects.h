/* Which ranks the others wait for. */
#pragma once

#include "watchdog/evidence/summary.h"

/* Marks, among RANKS of struct rank_view, those that are stopped, gone, asleep outside MPI or in
 * MPI_Finalize; else a clear minority whose stack differs from the rest's. A symmetric deadlock has none. */
void suspects_mark(GArray *ranks);
