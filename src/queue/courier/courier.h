/* The process that the queue forks for one connection to a node. It does all that may block, on the network
 * and in users' folders, and ends with the connection or the queue.
 *
 * The queue tells it {"name", "order"}, {"name", "cancel"}, and {"name", "drop"} once a result is stored. It
 * tells the queue {"alive", "full"} after each poll, {"failure"} at its end, and {"name"} with "status" and
 * "cpus", "trouble" and whether it has "ended" on the node, or "result". */
#pragma once

#include "src/queue/protocol/home.h"
#include "src/record/json.h"

struct courier_options {
    const struct home *home;
    const json_t *access;
    const char *key;
    int pulse_s;
    /* Of all attempts that count on the node. Any other that is found there is ended and removed. */
    char **names;
};

/* Talks to the queue on SOCKET. */
void courier_run(const struct courier_options *options, int socket);
