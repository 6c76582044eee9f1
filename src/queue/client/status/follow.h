/* yastatus --follow: a job's output as it is written, attempt after attempt. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Copies its output to ours and its errors to ours, from the first attempt on, until it has ended. */
bool follow_run(int64_t job, GError **error);
