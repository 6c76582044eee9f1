/* The summary's tables and numbers in words, the same for the terminal and for the page. The caller frees
 * each result. */
#pragma once

#include "src/record/json.h"

enum summary_cell {
    CELL_JOB,
    CELL_TEXT,
    CELL_TIME,
    CELL_COUNT,
    CELL_HOURS,
    CELL_SECONDS,
    CELL_SHARE,
    CELL_SPARED,
};

/* A list of these ends with a NULL key. */
struct summary_column {
    const char *title; /* NULL for the name of the breakdown */
    const char *key;
    enum summary_cell cell;
    int optional; /* as in table.h */
};

extern const struct summary_column summary_worst_columns[];
extern const struct summary_column summary_spared_columns[];
extern const struct summary_column summary_breakdown_columns[];

static inline bool summary_is_numeric(const struct summary_column *column)
{
    return column->cell >= CELL_COUNT;
}

char *summary_cell(const struct summary_column *column, const json_t *row);

/* The number under KEY, as "1,204"; with decimals if it is small and no integer. */
char *summary_number(const json_t *row, const char *key);
/* Lost core-hours among those watched, as "3.1%". */
char *summary_share(const json_t *row);
/* "212 jobs, from 2026-03-07 09:15 to 2026-03-14 08:02" */
char *summary_scope(const json_t *summary);
