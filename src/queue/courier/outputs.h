/* The files that a job was to bring home. They gather in a hidden folder, where a download that was cut off
 * goes on, and get their names only once all are whole. */
#pragma once

#include "src/queue/courier/transfer.h"

/* STEP_DONE once all that the ended attempt has made are here. */
enum transfer_step outputs_fetch(struct transfer *transfer, GError **error);

/* Those of an attempt whose RESULT calls for a rerun get ".attempt-N" after their names. LEFT_OUT gets the
 * names of those that can never come home. */
bool outputs_deliver(struct transfer *transfer, const json_t *result, json_t *left_out, GError **error);
