#include "watchdog/nodes/reachability.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "src/base/duration.h"

#define PATIENCE_US (8 * SECOND_US)

static socklen_t parse_address(const char *host, const char *port, struct sockaddr_storage *address)
{
    struct addrinfo *found;
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(host, port, &hints, &found) != 0)
        return 0;
    socklen_t length = found->ai_addrlen;
    memcpy(address, found->ai_addr, length);
    freeaddrinfo(found);
    return length;
}

static bool is_own_address(const char *host)
{
    struct sockaddr_storage address;
    socklen_t length = parse_address(host, "0", &address);
    int fd = length ? socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    if (fd < 0)
        return false;
    bool own = bind(fd, (struct sockaddr *)&address, length) == 0;
    close(fd);
    return own;
}

void reachability_learn(struct reachability *reachability, const char *connection)
{
    /* The client's address and port, then the server's. */
    g_auto(GStrv) words = g_strsplit(connection, " ", 5);
    bool direct = g_strv_length(words) == 4 && is_own_address(words[0]);
    reachability->length = direct ? parse_address(words[2], words[3], &reachability->address) : 0;
}

void reachability_stop(struct reachability *reachability)
{
    if (reachability->socket >= 0)
        close(reachability->socket);
    reachability->socket = -1;
}

static enum reachability_result conclude(struct reachability *reachability, int failure)
{
    reachability_stop(reachability);
    return failure == ETIMEDOUT || failure == EHOSTUNREACH || failure == ENETUNREACH || failure == EHOSTDOWN
               ? REACHABILITY_UNREACHABLE
               : REACHABILITY_ALIVE;
}

enum reachability_result reachability_start(struct reachability *reachability, int64_t now_us)
{
    if (reachability->socket >= 0)
        return REACHABILITY_NO_ANSWER_YET;
    if (reachability->length)
        reachability->socket =
            socket(reachability->address.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (reachability->socket < 0)
        return REACHABILITY_ALIVE;
    reachability->deadline_us = now_us + PATIENCE_US;
    int failure =
        connect(reachability->socket, (struct sockaddr *)&reachability->address, reachability->length) == 0
            ? 0
            : errno;
    return failure == EINPROGRESS ? REACHABILITY_NO_ANSWER_YET : conclude(reachability, failure);
}

enum reachability_result reachability_poll(struct reachability *reachability, int64_t now_us)
{
    if (reachability->socket < 0)
        return REACHABILITY_NO_ANSWER_YET;
    if (poll(&(struct pollfd){reachability->socket, POLLOUT, 0}, 1, 0) <= 0)
        return now_us < reachability->deadline_us ? REACHABILITY_NO_ANSWER_YET
                                                  : conclude(reachability, ETIMEDOUT);
    int failure = 0;
    getsockopt(reachability->socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    return conclude(reachability, failure);
}
