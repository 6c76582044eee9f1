/* Where past attempts come from: report files, or the queue. Both are given as jobs of `yastatus --json`.
 *
 * A job from a report has "attempts", its path as "file" and, as its "label", the name of its program. It has
 * the report's "job" if there is one, and the "owner" of the file if that is a regular one. */
#pragma once

#include <sys/stat.h>

#include "src/queue/client/client.h"

/* A file that the user has named. PATH may be "-". */
json_t *source_read_report(const char *path, GError **error);

/* The job of REPORT, which was read from PATH. STATUS is that of the open file. */
json_t *source_job_of_report(const json_t *report, const char *path, const struct stat *status,
                             GError **error);

/* Visits the queue's jobs that SELECTION names, or all. Fails when one of them is unknown. */
bool source_each_job(json_t *selection, client_job_fn *visit, void *context, GError **error);

/* One job of the queue. Fails unless an attempt of it has ended. */
json_t *source_read_queued(const char *id, GError **error);

/* Its engine; else its label; but for a label that only names the launcher or a batch script, the ranks'
 * program. */
const char *source_name(const json_t *job);
