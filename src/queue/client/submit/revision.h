/* For yactl rerun: what has changed since finished jobs were submitted. */
#pragma once

#include "src/record/json.h"

/* For each submission of the jobs that the rerun REQUEST selects: takes its script anew if TAKES_SCRIPT, and
 * else warns if that has changed. OPTIONS are yasub's, and may be empty. */
bool revision_apply(const json_t *request, bool takes_script, char **options, GError **error);
