/* The ways to show the jobs of a listing. NOW is a Unix time. */
#pragma once

#include "src/queue/client/table.h"
#include "src/record/json.h"

#define VIEW_NARROWEST_NOTE 28

/* yastatus -l: a row a job. */
struct table *view_jobs_table(void);
void view_jobs_add(struct table *table, const json_t *job, double now);

/* yastatus -v: all about one job. */
void view_detail(struct screen *screen, const json_t *job, double now);

/* The ends of an engine's output files: under yascheduler's heading while it runs, and from home after. */
void view_engine_running(struct screen *screen, const json_t *job, bool with_convergence);
void view_engine_ended(struct screen *screen, const json_t *job);

/* The line that opens a job's detail. */
void view_detail_heading(struct screen *screen, const json_t *job, double now);

/* Gives a picture of RANK's past, or NULL. The caller frees it. */
typedef char *view_chart_fn(const json_t *rank, void *context);

/* A row for each of the ranks in HOLDER, a status or an attempt. Past MOST rows, suspects go first and a last
 * line counts the rest. CHART may be NULL. */
void view_ranks(struct screen *screen, const json_t *holder, size_t most, view_chart_fn *chart,
                void *context);
