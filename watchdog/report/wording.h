/* The judge's findings in words. The caller frees whatever is not const. */
#pragma once

#include "watchdog/judge/judge.h"

/* Such as "waiting in MPI_Recv". */
char *wording_rank(const struct rank_view *rank);

/* The ruling's last sign of life, as "only sign of life: ..." or "last progress: ...". NULL if there was
 * none. */
char *wording_last_sign(const struct ruling *ruling, int64_t now_us);

/* Such as "every rank has been held in MPI for 1m00s", for the ruling's pending verdict. */
char *wording_finding(const struct ruling *ruling);
