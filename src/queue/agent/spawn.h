/* Runs an engine's spawn line under the supervisor. The line may leave the engine in the background, so this
 * outlasts the shell for as long as the engine's own check finds it running. */
#pragma once

#include "src/record/json.h"

/* Writes the ORDER's engine spec into the attempt's FOLDER, with its placeholders filled, and gives the
 * command for the supervisor. That does not hold the line, or a check by command line would find the
 * supervisor. */
char **spawn_prepare(const json_t *order, const char *folder, GError **error);

/* That spec, or NULL for a job without an engine. */
json_t *spawn_read(const char *folder);

/* Gives the job's exit status. */
int spawn_run(const char *folder, GError **error);
