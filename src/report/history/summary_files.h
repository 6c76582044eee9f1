/* Writes the summary's page, and the post-mortems that it links to. Only their owner can read them. */
#pragma once

#include "src/record/json.h"

/* For PATH site.html, the post-mortems are in the folder site-jobs, from which earlier ones are removed. The
 * listed jobs of SUMMARY gain a "page". For a job that cannot be drawn, the cause is added to WARNINGS. */
bool summary_files_write(const char *path, json_t *summary, GPtrArray *warnings, GError **error);
