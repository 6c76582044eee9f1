/* Whether an attempt hung, for how long, on how many cores and on which nodes. */
#pragma once

#include "src/record/result.h"

/* The hang that it was reaped for, or that a dry run spared and that never ended; else VERDICT_NONE. */
enum verdict hang_verdict(const struct result *result);

/* From the last progress of an attempt that hung to its end. */
double hang_seconds(const struct result *result);

/* The allocation of JOB where its report states one. Else the queue's cores, or the ranks if those are more.
 */
double hang_cores(const json_t *job, const struct result *result);

/* Maps each of its hosts to whether a hang counts against it. That holds for the suspects' hosts or, without
 * suspects, for all. The keys belong to RESULT. */
GHashTable *hang_nodes(const struct result *result);
