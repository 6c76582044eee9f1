/* Refuses numbers that no job can have, since one of them would outweigh all the honest reports. */
#pragma once

#include "src/record/json.h"

/* JOB is as source.h gives it. A number that is null or missing is accepted. */
bool plausible_job(const json_t *job, double now, GError **error);
