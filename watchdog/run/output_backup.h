/* Keeps a failed attempt's output where a rerun's `> OUTPUT` would overwrite it. */
#pragma once

#include "watchdog/loop/session.h"

/* Copies each of PATHS to PATH.attemptNUMBER, and returns the copies' paths. */
json_t *output_backup_copy(struct session *session, GHashTable *paths, int number);
