/* The files that travel between a job's folder here and its folder on a node. */
#pragma once

#include "src/record/json.h"

#define FILES_MOST 100000

/* Whether NAME is a relative path that cannot lead out of a folder, and has no "." or empty part. */
bool files_stays_inside(const char *name);

/* PATH without its "." and empty parts, or NULL unless it then stays inside. The caller frees it. */
char *files_plain_name(const char *path);

/* Whether PATTERN, a name or a glob, names NAME or a folder above it. */
bool files_match(const char *pattern, const char *name);

/* Adds NAME, if that is a regular file in FOLDER, or else the files below it; "" stands for all. Links to
 * folders further down are not followed. Fails on what is missing or unreadable, and past FILES_MOST. */
bool files_list(const char *folder, const char *name, GPtrArray *names, GError **error);

/* Adds NAME to the NAMES of files that do not come home. The list is for people, and stays short. */
void files_note_left_out(json_t *names, const char *name);

/* Up to a channel's largest payload. */
GBytes *files_read(const char *path, int64_t offset, GError **error);

/* Writes all of DATA to FD, which is PATH or, after a failed open, -1. */
bool files_write(int fd, const char *path, GBytes *data, GError **error);

/* The same at OFFSET of PATH, which is made with its folders if need be. */
bool files_write_at(const char *path, int64_t offset, GBytes *data, int mode, GError **error);

/* 0 for a missing file. */
int64_t files_size(const char *path);

/* Makes a folder and all below it safe against a power cut. */
bool files_sync_tree(const char *folder, GError **error);

/* Whether both can be read, and hold the same bytes. */
bool files_are_equal(const char *one, const char *other);
