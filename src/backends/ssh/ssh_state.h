/* What the parts of the ssh backend share. */
#pragma once

#include "src/queue/rental/rental.h"
#include "src/queue/requests/requests.h"

struct ssh_state {
    struct pool *pool;
    struct rental *rental; /* NULL without clouds */
};

extern const struct request_handler node_requests[];

void ssh_add_metrics(void *state, GString *text);
