/* What would keep a job from ever starting. A submission and a rerun with new options are both held to it. */
#pragma once

#include "src/backends/backend.h"
#include "src/queue/protocol/spec.h"

/* TOTAL is the count of the queue's own cores. */
bool job_limits_check_cores(const struct backend *backend, int64_t cores, int total, GError **error);

/* MARKS has the longest numbers that the names will be given. */
bool job_limits_check_output_names(const struct spec *spec, const struct spec_marks *marks, GError **error);
