/* Tells a node that is down or cut off from one that only refuses our ssh. ssh exits with 255 for both, and
 * its words depend on its version and log level, so we try the address that it had connected to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

struct reachability {
    struct sockaddr_storage address;
    socklen_t length; /* 0 while no address is known */
    int socket;       /* -1 unless a test is under way */
    int64_t deadline_us;
};

enum reachability_result {
    REACHABILITY_NO_ANSWER_YET,
    REACHABILITY_ALIVE, /* or not known to be otherwise */
    REACHABILITY_UNREACHABLE,
};

#define REACHABILITY_UNKNOWN ((struct reachability){.socket = -1})

/* CONNECTION is the node's SSH_CONNECTION. Behind a jump host or NAT it gives no address that we could try.
 */
void reachability_learn(struct reachability *reachability, const char *connection);

/* Neither call waits. */
enum reachability_result reachability_start(struct reachability *reachability, int64_t now_us);
enum reachability_result reachability_poll(struct reachability *reachability, int64_t now_us);
void reachability_stop(struct reachability *reachability);
