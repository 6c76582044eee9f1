#include "src/queue/server.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/queue/protocol/wire.h"

/* Past either limit the oldest connection is dropped. A client of ours then asks again. */
#define MOST_CONNECTIONS 1000
#define MOST_BUFFERED (2 * (size_t)WIRE_LARGEST_REQUEST)
#define DESCRIPTORS_FOR_OTHER_USES 32
/* How long new clients wait once there was no descriptor or memory for one. */
#define SHORTAGE_PAUSE_MS 100
#define CHUNK 65536

struct server {
    const struct home *home;
    server_handler *handle;
    void *context;
    int fd;
    unsigned source;
    unsigned most_connections;
    GQueue connections; /* the oldest first */
};

struct connection {
    struct server *server;
    GList link;
    int fd;
    unsigned source;
    GString *buffer; /* the request so far, and later the reply */
    size_t sent;
    json_t *parked;
};

static void drop(struct connection *connection)
{
    g_queue_unlink(&connection->server->connections, &connection->link);
    g_clear_handle_id(&connection->source, g_source_remove);
    close(connection->fd);
    g_string_free(connection->buffer, TRUE);
    json_decref(connection->parked);
    g_free(connection);
}

/* Never drops KEEP. Parked clients, which do as they should, go last. */
static void make_room(struct server *server, const struct connection *keep)
{
    for (;;) {
        size_t buffered = 0;
        struct connection *dropped = NULL;
        for (GList *link = server->connections.head; link; link = link->next) {
            struct connection *connection = link->data;
            buffered += connection->buffer->len;
            if (connection != keep && (!dropped || (dropped->parked && !connection->parked)))
                dropped = connection;
        }
        bool too_many = server->connections.length > server->most_connections;
        if (!dropped || !(too_many || (buffered > MOST_BUFFERED && !dropped->parked)))
            return;
        drop(dropped);
    }
}

static void await(struct connection *connection, GIOCondition condition, GUnixFDSourceFunc callback)
{
    g_clear_handle_id(&connection->source, g_source_remove);
    connection->source = g_unix_fd_add(connection->fd, condition, callback, connection);
}

static gboolean on_writable(int fd, G_GNUC_UNUSED GIOCondition condition, void *context)
{
    struct connection *connection = context;
    const GString *reply = connection->buffer;
    ssize_t sent = send(fd, reply->str + connection->sent, reply->len - connection->sent, MSG_NOSIGNAL);
    connection->sent += (size_t)MAX(sent, 0);
    if (connection->sent == reply->len || (sent < 0 && errno != EAGAIN))
        drop(connection);
    else
        await(connection, G_IO_OUT, on_writable);
    return G_SOURCE_CONTINUE;
}

/* Takes REPLY. The connection may be gone afterwards. */
static void send_reply(struct connection *connection, json_t *reply)
{
    g_clear_pointer(&connection->parked, json_decref);
    g_string_free(connection->buffer, TRUE);
    connection->buffer = wire_line(reply);
    json_decref(reply);
    on_writable(connection->fd, G_IO_OUT, connection);
}

static void refuse(struct connection *connection, const char *why)
{
    send_reply(connection, json_pack("{ss}", "error", why));
}

static gboolean on_hangup(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *connection)
{
    drop(connection);
    return G_SOURCE_CONTINUE;
}

static void answer(struct connection *connection)
{
    g_autoptr(json_t) request = json_loadb(connection->buffer->str, connection->buffer->len, 0, NULL);
    if (!request) {
        refuse(connection, "the request is not JSON");
        return;
    }
    json_t *reply = connection->server->handle(request, connection->server->context);
    if (reply) {
        send_reply(connection, reply);
        return;
    }
    connection->parked = g_steal_pointer(&request);
    await(connection, G_IO_HUP | G_IO_ERR, on_hangup);
}

static gboolean on_readable(int fd, G_GNUC_UNUSED GIOCondition condition, void *context)
{
    struct connection *connection = context;
    char chunk[CHUNK];
    ssize_t size = recv(fd, chunk, sizeof chunk, 0);
    if (size == 0 || (size < 0 && errno != EAGAIN)) {
        drop(connection);
        return G_SOURCE_CONTINUE;
    }
    const char *newline = size > 0 ? memchr(chunk, '\n', (size_t)size) : NULL;
    g_string_append_len(connection->buffer, chunk, newline ? newline - chunk : MAX(size, 0));
    make_room(connection->server, connection);
    if (connection->buffer->len > WIRE_LARGEST_REQUEST)
        refuse(connection, "the request is larger than 16 MiB");
    else if (newline || (size > 0 && connection->buffer->str[0] != '{'))
        answer(connection);
    else if (!connection->source)
        await(connection, G_IO_IN, on_readable);
    return G_SOURCE_CONTINUE;
}

static gboolean on_client(int listener, GIOCondition condition, void *context);

static gboolean listen_again(void *context)
{
    struct server *server = context;
    server->source = g_unix_fd_add(server->fd, G_IO_IN, on_client, server);
    return G_SOURCE_REMOVE;
}

/* The client stays in the socket's backlog, which would wake us again at once. */
static gboolean pause_listening(struct server *server)
{
    if (server->connections.head)
        drop(server->connections.head->data);
    server->source = g_timeout_add(SHORTAGE_PAUSE_MS, listen_again, server);
    return G_SOURCE_REMOVE;
}

static gboolean on_client(int listener, G_GNUC_UNUSED GIOCondition condition, void *context)
{
    struct server *server = context;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return errno == EAGAIN || errno == ECONNABORTED ? G_SOURCE_CONTINUE : pause_listening(server);
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){server, {.data = connection}, fd, .buffer = g_string_new(NULL)};
    g_queue_push_tail_link(&server->connections, &connection->link);
    if (home_trusts_peer(fd))
        on_readable(fd, G_IO_IN, connection);
    else
        refuse(connection, "this queue belongs to another user");
    return G_SOURCE_CONTINUE;
}

void server_retry_parked(struct server *server)
{
    for (GList *link = server->connections.head, *next; link; link = next) {
        next = link->next;
        struct connection *connection = link->data;
        json_t *reply = connection->parked ? server->handle(connection->parked, server->context) : NULL;
        if (reply)
            send_reply(connection, reply);
    }
}

static unsigned connections_that_fit(void)
{
    struct rlimit limit = {MOST_CONNECTIONS, MOST_CONNECTIONS};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)CLAMP(limit.rlim_cur, DESCRIPTORS_FOR_OTHER_USES + 1,
                           MOST_CONNECTIONS + DESCRIPTORS_FOR_OTHER_USES) -
           DESCRIPTORS_FOR_OTHER_USES;
}

struct server *server_new(const struct home *home, server_handler *handle, void *context, GError **error)
{
    struct sockaddr_un address = home_socket_address(home);
    unlinkat(home->fd, HOME_SOCKET, 0);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        fchmodat(home->fd, HOME_SOCKET, 0600, 0) != 0 || listen(fd, SOMAXCONN) != 0) {
        error_from_errno(error, "cannot make the socket %s/" HOME_SOCKET, home->path);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    struct server *server = g_new(struct server, 1);
    *server = (struct server){home,
                              handle,
                              context,
                              fd,
                              g_unix_fd_add(fd, G_IO_IN, on_client, server),
                              connections_that_fit(),
                              G_QUEUE_INIT};
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    unlinkat(server->home->fd, HOME_SOCKET, 0);
    g_source_remove(server->source);
    close(server->fd);
    while (server->connections.head)
        drop(server->connections.head->data);
    g_free(server);
}
