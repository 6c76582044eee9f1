/* What past attempts teach, for each engine or label. Pure; doc/reference/reports.md explains the figures. */
#pragma once

#include "src/record/json.h"

#define HISTORY_FORMAT 1
/* With fewer healthy runs, no window shorter than its default is suggested. */
#define HISTORY_ENOUGH_RUNS 10

struct history;

struct history *history_new(void);
void history_free(struct history *history);

/* JOB is one of `yastatus --json`, or has a "file" in place of its "id". RESULTS are its attempts. */
void history_add(struct history *history, const json_t *job, const GPtrArray *results);

/* The groups of `yahistory --json`, those that lost most first. */
json_t *history_groups(const struct history *history);

typedef struct history History;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)
