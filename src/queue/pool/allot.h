/* Offers the pool's waiting jobs its nodes. Both calls lie in a transaction. */
#pragma once

#include "src/queue/pool/pool.h"

/* Appends a struct allotment to STARTING for each job that starts, and counts it in the queue's plan. */
void allot_nodes(const struct pool *pool, GArray *starting, int64_t now_us);

/* Why a JOB that the plan would start has no node. RENTING is what clouds do about that, or NULL. The
 * caller frees it. */
char *allot_explain(const struct pool *pool, const struct job *job, const char *renting, int64_t now_us);
