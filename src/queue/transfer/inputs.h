/* The copies of pool jobs' input files: a folder in the state folder for each submission, which its client
 * makes and its spec names. They stay until the jobs are purged, since any of them may be rerun. */
#pragma once

#include "src/queue/protocol/home.h"

#define INPUTS_LARGEST (INT64_C(64) * 1024 * 1024 * 1024)

/* The caller frees it. */
char *inputs_folder(const struct home *home, const char *name);

bool inputs_is_name(const char *name);

/* Copies PATHS, files or folders that are absolute or relative to FOLDER, safe against a power cut. Each
 * keeps its relative path, or else its last name. Gives the name of the copies' folder, which the caller
 * frees. A signal that ends the process meanwhile leaves no copy. */
char *inputs_copy(const struct home *home, const char *folder, char *const *paths, GError **error);

void inputs_remove(const struct home *home, const char *name);

/* Removes the copies that are not IN_USE, and whose client has ended. */
void inputs_tidy(const struct home *home, GHashTable *in_use);
