#include "src/queue/daemon/systemd.h"

#include <glib.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void notify(const char *message)
{
    const char *name = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!name || g_strlcpy(address.sun_path, name, sizeof address.sun_path) >= sizeof address.sun_path)
        return;
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name)));
    close(fd);
}

static gboolean feed_watchdog(G_GNUC_UNUSED void *context)
{
    notify("WATCHDOG=1");
    return G_SOURCE_CONTINUE;
}

/* 0 when it is not set. */
static guint64 number_in(const char *variable)
{
    const char *text = g_getenv(variable);
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

void systemd_announce_ready(void)
{
    notify("READY=1");
    guint64 limit_ms = number_in("WATCHDOG_USEC") / 1000;
    guint64 watched = number_in("WATCHDOG_PID");
    if (limit_ms > 0 && (watched == 0 || watched == (guint64)getpid()))
        g_timeout_add((unsigned)CLAMP(limit_ms / 2, 1, G_MAXINT), feed_watchdog, NULL);
}

void systemd_announce_stopping(void)
{
    notify("STOPPING=1");
}
