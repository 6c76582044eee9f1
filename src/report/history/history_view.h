/* The history's groups, for people. */
#pragma once

#include "src/queue/client/screen.h"
#include "src/record/json.h"

void history_view(struct screen *screen, const json_t *group);
