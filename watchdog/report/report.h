/* The JSON report of doc/maintainers/formats.md. */
#pragma once

#include "src/record/record.h"

/* So that a report that cannot be written is refused before the job runs, not after. */
bool report_check_path(const char *path, GError **error);

/* Whether PATH is a FIFO, a device or the like, and so cannot be replaced by rename. */
bool report_is_stream(const char *path);

/* The caller frees it. */
char *report_text(json_t *attempts);

/* A path such as /dev/stdout gets the LAST report only. DURABLE: it survives a power cut. */
bool report_store(const char *path, const char *text, bool last, bool durable, GError **error);

/* Both at once. */
bool report_write(const char *path, json_t *attempts, bool last, GError **error);
