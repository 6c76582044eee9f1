/* The recent CPU use of ranks, remembered from one listing to the next and drawn as bars. */
#pragma once

#include "src/record/json.h"

#define CHART_WIDEST 60

struct chart *chart_new(void);
void chart_free(struct chart *chart);

/* Adds a sample for each rank of JOBS, a listing, and forgets the ranks that are gone from it. */
void chart_sample(struct chart *chart, const json_t *jobs);

/* The last WIDTH samples of RANK, the newest on the right. The caller frees it. */
char *chart_draw(const struct chart *chart, const json_t *rank, int width, bool unicode);

typedef struct chart Chart;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chart, chart_free)
