#include "src/queue/daemon/pidfile.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/error.h"

/* A queue may be killed at any moment without harm, so one that is wedged need not be waited for long. */
#define PATIENCE_US (10 * SECOND_US)
#define POLL_US (2 * MILLISECOND_US)

int pidfile_open(const struct home *home, GError **error)
{
    int fd = openat(home->fd, PIDFILE_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        error_from_errno(error, "cannot write in the state folder %s", home->path);
    return fd;
}

bool pidfile_claim(int fd, GError **error)
{
    struct flock whole = {.l_type = F_WRLCK};
    if (fcntl(fd, F_SETLK, &whole) != 0) {
        errno = errno == EACCES ? EAGAIN : errno;
        return error_from_errno(error, "cannot lock " PIDFILE_NAME);
    }
    if (ftruncate(fd, 0) == 0)
        dprintf(fd, "%d\n", getpid());
    return true;
}

/* 0 for none; -1 for one on another host or in another pid namespace. */
static pid_t holder(int fd)
{
    struct flock whole = {.l_type = F_WRLCK};
    if (fcntl(fd, F_GETLK, &whole) != 0 || whole.l_type == F_UNLCK)
        return 0;
    return whole.l_pid > 0 ? whole.l_pid : -1;
}

bool pidfile_stop_holder(int fd, GError **error)
{
    pid_t queue = holder(fd);
    if (queue < 0)
        return error_set(error, "the queue runs on another host or in another container; stop it there");
    static const int signals[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; queue && i < G_N_ELEMENTS(signals); i++) {
        /* First, since it would cancel the SIGSTOP with which a leak checker attaches at the exit. */
        kill(queue, SIGCONT);
        if (kill(queue, signals[i]) != 0 && errno != ESRCH)
            return error_from_errno(error, "cannot stop the queue, pid %d", queue);
        for (int64_t limit_us = g_get_monotonic_time() + PATIENCE_US; g_get_monotonic_time() < limit_us;) {
            if (holder(fd) != queue)
                return true;
            g_usleep(POLL_US);
        }
    }
    return !queue || error_set(error, "the queue, pid %d, does not end", queue);
}

void pidfile_release(int fd)
{
    G_GNUC_UNUSED int ignored = ftruncate(fd, 0);
    close(fd);
}
