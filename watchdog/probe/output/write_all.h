#pragma once

#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <unistd.h>

/* Waits for the reader, also where another program has made the shared descriptor non-blocking. Returns how
 * much was written; errno tells why that is less than LENGTH. */
static inline size_t write_until_error(int fd, const char *bytes, size_t length)
{
    size_t done = 0;
    while (done < length) {
        ssize_t written = write(fd, bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            break;
    }
    return done;
}

static inline bool write_all(int fd, const char *bytes, size_t length)
{
    return write_until_error(fd, bytes, length) == length;
}
