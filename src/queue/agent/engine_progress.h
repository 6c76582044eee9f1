/* What yastatus -v shows of a running engine's files. The agent adds it to the job's status. */
#pragma once

#include "src/record/json.h"
#include "src/yascheduler/convergence.h"

struct engine_progress {
    json_t *spec; /* null for a job without an engine; NULL until that is known */
    int64_t read; /* of OUTPUT */
    struct convergence convergence;
};

/* Sets STATUS's "files" and "convergence", if the attempt in FOLDER has an engine. */
void engine_progress_add(struct engine_progress *progress, const char *folder, int64_t started_us,
                         json_t *status);
void engine_progress_clear(struct engine_progress *progress);
