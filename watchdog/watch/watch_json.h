/* What a watch knows, in the JSON of doc/maintainers/formats.md. */
#pragma once

#include "watchdog/watch/watch.h"

/* The keys that the status and the report share: ranks, suspects, signatures, quiet, excuse and unseen. */
json_t *watch_json_now(struct watch *watch);

/* The same with each rank's stack, "finalized" and "place". It samples every rank's stack. */
json_t *watch_json_with_stacks(struct watch *watch, struct events *events);

/* The same, with more patience, since no later diagnosis will come. */
json_t *watch_json_final(struct watch *watch, struct events *events);

/* Call it after each round, so that a report names the slow ranks of other nodes after these have ended. */
void watch_json_update_slow_ranks(struct watch *watch);

/* Why evidence is missing, in words, or NULL. The caller frees it. */
char *watch_json_unseen(const struct watch *watch);

/* The report's keys about the attempt's course. */
json_t *watch_json_of_past(const struct watch *watch);

/* From EVIDENCE with stacks, what the watch keeps as its "places". */
json_t *watch_json_places(const json_t *evidence);
