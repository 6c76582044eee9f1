/* The judge's findings in words. */
#pragma once

#include "watchdog/judge/judge.h"

/* Such as "waiting in MPI_Recv". The caller frees it. */
char *wording_rank(const struct rank_view *rank);

/* These three give NULL for none. The name is the report's, and the rest is for people. */
const char *wording_excuse_name(enum excuse excuse);
const char *wording_excuse(enum excuse excuse);
const char *wording_unseen(enum unseen unseen);

/* Such as "every rank has been held in MPI for 1m00s", for the ruling's pending verdict. The caller frees it.
 */
char *wording_finding(const struct ruling *ruling);
