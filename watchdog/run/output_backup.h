/* Keeps a failed attempt's output where a rerun's `> OUTPUT` would overwrite it. */
#pragma once

#include "watchdog/loop/session.h"
#include "watchdog/probe/proc/proctree.h"

/* Adds the files that a tee of the job has truncated to PATHS, a set that owns them. */
void output_backup_note_tees(const struct proctree *tree, GHashTable *paths);

/* Copies each of PATHS, and each file that COMMAND names as its output, to PATH.attemptNUMBER, and notes in
 * RESULT what was kept, or why something was not. */
void output_backup_copy(struct session *session, struct events *events, char *const *command,
                        GHashTable *paths, struct result *result);
