/* An engine as a job's spec carries it, so that a later edit of the configuration changes no queued job.
 *
 * "name", "spawn", "inputs", "outputs", "platforms", "check_pname", "check_cmd", "check_cmd_code" and
 * "sleep_interval" are the configuration's. "setup" has the remote "folder", "packages", the paths here of
 * "files" and "archive", and the "url" of a remote archive. */
#pragma once

#include "src/record/json.h"
#include "src/yascheduler/engine.h"

/* The file that yascheduler shows, and how much of it. */
#define ENGINE_SPEC_MAIN_OUTPUT "OUTPUT"
#define ENGINE_SPEC_LINES_SHOWN 15

json_t *engine_spec_pack(const struct engine *engine);

/* On a node: {engine_path} for an engine spec's SETUP. The caller frees it. */
char *engine_spec_path(const json_t *setup);
