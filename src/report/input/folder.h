/* The reports in a folder that anyone may write to. Nothing in it is followed, waited for or trusted. */
#pragma once

#include <dirent.h>

#include "src/record/json.h"

/* Gets a job as source.h describes it, with "in_folder" and only the keys that a history needs. Or it gets
 * NULL, and why the file was passed over. */
typedef void folder_visit_fn(const json_t *job, const GError *fault, void *context);

/* Visits the .json files of FOLDER, which was opened from PATH. Those last written well before the Unix time
 * SINCE are not read. Fails only if the folder cannot be listed. */
bool folder_each_report(DIR *folder, const char *path, double since, folder_visit_fn *visit, void *context,
                        GError **error);

/* All keys of one such file, with the same care. */
json_t *folder_read_report(const char *path, GError **error);
