/* The summary, for a terminal. */
#pragma once

#include "src/queue/client/screen.h"
#include "src/record/json.h"

/* The totals, and then the breakdowns that SUMMARY has or, if it has none, its lists of jobs. */
void summary_text(struct screen *screen, const json_t *summary);
