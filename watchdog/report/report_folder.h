/* The user's folder for the reports of jobs that were reaped without --report. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A name in it that no other job has. It touches no file. The caller frees it. */
char *report_folder_new_path(void);

/* Makes the folder of PATH, if need be. */
bool report_folder_make(const char *path, GError **error);

/* Removes the oldest reports beside PATH, and their pages, until the folder is within its bounds. */
void report_folder_prune(const char *path);
