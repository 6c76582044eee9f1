/* The reasons that depend on what all of a job's ranks do. */
#pragma once

#include "watchdog/evidence/summary.h"

/* Whether every live rank is held in a blocking call, or in MPI_Finalize beside those that are. */
bool reasons_all_held(const struct summary *whole);

/* All that hold for the WHOLE job. There is always at least one. */
reason_set reasons_derive(const struct summary *whole);
