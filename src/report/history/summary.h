/* What hangs cost a whole cluster. Pure; doc/reference/reports.md explains the figures. */
#pragma once

#include "src/record/json.h"

enum summary_by {
    BY_USER,
    BY_ACCOUNT,
    BY_PARTITION,
    BY_PROGRAM,
    BY_NODE,
    BY_COUNT,
};

/* As --by and the JSON spell it. */
const char *summary_by_name(enum summary_by by);

/* Each list of jobs keeps the MOST_JOBS that cost most. */
struct summary *summary_new(double now, size_t most_jobs);
void summary_free(struct summary *summary);

/* JOB is as source.h gives it, and RESULTS are its attempts. */
void summary_add(struct summary *summary, const json_t *job, const GPtrArray *results);

/* The "summary" of `yahistory --json`. CHOSEN has the bit 1 << BY for each breakdown that is wanted. */
json_t *summary_to_json(const struct summary *summary, unsigned chosen, size_t most_rows);

typedef struct summary Summary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)
