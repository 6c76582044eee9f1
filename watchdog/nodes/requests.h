/* What the head asks of a node: lines of JSON with a "do" of greet, round, shares, stacks, notes, pause or
 * end. Both sides are of one version, so none of it is a promise to users. */
#pragma once

#include "src/base/settings.h"
#include "src/record/json.h"
#include "watchdog/loop/keeper_protocol.h"

#define REQUESTS_END KEEPER_END_MESSAGE

/* A marker that starts so is in no process's environment. It ends in "@ID" or "@ID+ID", a Slurm job that the
 * node only observes. Being on the node's command line, this holds whatever requests are lost. */
#define REQUESTS_OBSERVE "observe:"

/* The first request: our version, and the settings that a node needs. */
json_t *requests_greeting(const struct settings *settings);
void requests_apply_greeting(const json_t *greeting, struct settings *settings);
