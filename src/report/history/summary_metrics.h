/* The summary, in Prometheus' text format. */
#pragma once

#include "src/record/json.h"

/* The caller frees the result. */
char *summary_metrics(const json_t *summary);
