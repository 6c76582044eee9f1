/* A job's standard output and error grow here as they do on the node, so they survive it. */
#pragma once

#include "src/queue/courier/transfer.h"

/* Before the start: makes the files, and empties those that are the attempt's own. */
bool streams_prepare(const struct transfer *transfer, GError **error);

/* STEP_DONE once they are as long as in SEEN. */
enum transfer_step streams_mirror(struct transfer *transfer, const json_t *seen, GError **error);

bool streams_sync(const struct transfer *transfer, GError **error);
