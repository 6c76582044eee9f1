/* The JSON report of doc/formats.md. */
#pragma once

#include "src/record/record.h"

/* So that a report that cannot be written is refused before the job runs, not after. */
bool report_check_path(const char *path, GError **error);

/* A path such as /dev/stdout gets the LAST report only. */
bool report_write(const char *path, json_t *attempts, bool last, GError **error);
