/* Why an attempt ended as it did, in one line and in the job's own words. */
#pragma once

#include "src/record/json.h"

/* How that of a completed attempt begins. */
#define EXPLANATION_OF_COMPLETION "completed, but "

/* ATTEMPT is a report's entry. NULL if its verdict says it all. The caller frees it. */
char *explanation_of(const json_t *attempt);
