/* What the head asks of a node: lines of JSON with a "do" of greet, round, stacks, pause or end. Both sides
 * are of one version, so none of it is a promise to users. */
#pragma once

#include "src/base/settings.h"
#include "src/record/json.h"
#include "watchdog/loop/keeper_protocol.h"

#define REQUESTS_END KEEPER_LAST_WORD

/* The first request: our version, and the settings that a node needs. */
json_t *requests_greeting(const struct settings *settings);
void requests_apply_greeting(const json_t *greeting, struct settings *settings);
