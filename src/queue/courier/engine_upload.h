/* The courier's part in setting up an attempt's engine: it sends the files if the node lacks them as they are
 * now. deployment.h is the agent's part. */
#pragma once

#include "src/queue/courier/transfer.h"

/* After STEP_DONE, either the transfer's engine is ready or the node is still at work. */
enum transfer_step engine_upload_advance(struct transfer *transfer, GError **error);
