/* The lines below the table of jobs. */
#pragma once

#include "src/queue/client/screen.h"
#include "src/record/json.h"

struct totals;

struct totals *totals_new(void);
void totals_free(struct totals *totals);

/* JOB is from a listing, and has a higher id than those before it. */
void totals_add(struct totals *totals, const json_t *job, double now);

/* As "12 jobs: 9 completed, 3 failed; 4.2 core-hours". The caller frees it. */
char *totals_text(const struct totals *totals);

/* The command that reruns the failures, or NULL. The caller frees it. */
char *totals_rerun_command(const struct totals *totals);

/* Nothing until a job has ended. */
void totals_view(const struct totals *totals, struct screen *screen);

typedef struct totals Totals;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Totals, totals_free)
