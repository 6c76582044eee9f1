/* Turns yasub's words, and the process that it runs in, into a request for the queue. */
#pragma once

#include "src/record/json.h"

/* Refuses what is sure to fail later; then STATUS gets what to exit with. WARNINGS gets lines for people. */
json_t *submission_prepare(char **words, GPtrArray *warnings, int *status, GError **error);
