#pragma once

#include <glib.h>
#include <stdbool.h>

/* Makes a file or a folder safe against a power cut. */
bool disk_sync(const char *path, GError **error);

/* Replaces PATH by rename with TEXT and a newline, so that readers see all or nothing. DURABLE: it survives a
 * power cut. */
bool disk_replace(const char *path, const char *text, bool durable, GError **error);

/* The same without a sync, for a file that only its owner may read. */
bool disk_replace_privately(const char *path, const char *text, GError **error);
