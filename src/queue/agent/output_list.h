/* What an ended job has made of the outputs that were asked for. */
#pragma once

#include "src/record/json.h"

/* Looks for PATTERNS in the folder WORK, and enters it. LIST gets "files", each with "name", "size" and
 * "executable"; the "empty_folders"; the patterns that are "missing"; and the first names that are
 * "left_out", since they cannot travel. "unreadable" is true if there are any of those. */
void output_list_make(const char *work, char *const *patterns, json_t *list);
