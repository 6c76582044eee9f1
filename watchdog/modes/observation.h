/* What --attach and --job share: a job that we did not start is watched for some seconds, and diagnosed. */
#pragma once

#include "src/base/duration.h"
#include "watchdog/watch/watch.h"

/* The first rounds only learn what is there, and read the old output. */
#define OBSERVATION_LEARNING_US SECOND_US
/* How long the reading of a large old output may take. */
#define OBSERVATION_OLD_OUTPUT_US (5 * SECOND_US)

/* For how long the job must stand still to be called stuck. */
int64_t observation_span(const struct settings *settings);

/* Waits until the next round is due, or we are interrupted. */
void observation_await_round(const struct watch *watch);

/* The report's one attempt, with stacks and the lines of its "diagnosis". */
json_t *observation_result(struct watch *watch);

/* Takes over RESULT. Prints it, and writes the report if one is asked for. */
bool observation_print(json_t *result, const struct settings *settings, bool as_json, GError **error);

int observation_exit_status(bool printed, const struct events *events);
