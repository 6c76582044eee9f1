#include "src/queue/pool/contact.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/duration.h"
#include "src/queue/courier/courier.h"
#include "src/queue/pool/remote.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/channel.h"

#define FIRST_PAUSE_US (100 * MILLISECOND_US)
#define LONGEST_PAUSE_US (30 * SECOND_US)
#define LONGEST_PULSE_S 15
#define LONGEST_TROUBLE 500

struct contact {
    pid_t courier;
    struct channel channel;
    GString *unsent;
    unsigned reader;
    unsigned writer;
};

void contact_dismiss(struct pool_node *node)
{
    struct contact *contact = g_steal_pointer(&node->contact);
    if (!contact)
        return;
    g_clear_handle_id(&contact->reader, g_source_remove);
    g_clear_handle_id(&contact->writer, g_source_remove);
    channel_close(&contact->channel);
    g_string_free(contact->unsent, TRUE);
    g_free(contact);
    for (unsigned i = 0; i < node->attempts->len; i++)
        remote_forget_courier(node->attempts->pdata[i]);
}

static void note_unknown(struct pool_node *node)
{
    if (node->alive)
        node->unknown_us = g_get_monotonic_time();
    node->alive = false;
    queue_note_change(node->pool->queue);
}

void contact_cut(struct pool_node *node)
{
    if (node->contact)
        child_kill(node->contact->courier);
    contact_dismiss(node);
    note_unknown(node);
}

static void note_failure(struct pool_node *node, const char *why)
{
    struct node *stored = &node->stored;
    int64_t longest_us = CLAMP(node->pool->queue->config.lost_after_us / 8, SECOND_US, LONGEST_PAUSE_US);
    node->connect_us = g_get_monotonic_time() + MIN(FIRST_PAUSE_US << MIN(node->failures, 20), longest_us);
    node->failures = MIN(node->failures + 1, 100);
    if (!stored->trouble) {
        stored->trouble_since_us = g_get_real_time();
        node->unsaved = true;
    }
    if (node->failures <= 2)
        log_write(node->pool->queue->log, "node %s: unknown: %s", stored->name, why);
    g_free(stored->trouble);
    stored->trouble = g_strndup(why, LONGEST_TROUBLE);
    contact_cut(node);
}

static void note_alive(struct pool_node *node, const json_t *message)
{
    struct node *stored = &node->stored;
    bool full = json_is_true(json_object_get(message, "full"));
    node->heard_us = g_get_monotonic_time();
    if (node->alive && full == node->full)
        return;
    json_decref(node->greeting);
    node->greeting = json_incref(json_object_get(message, "alive"));
    int cores = (int)CLAMP(wire_integer(node->greeting, "cores"), 1, SPEC_MOST_CORES);
    log_write(node->pool->queue->log, "node %s: alive%s", stored->name, full ? ", with a full disk" : "");
    node->unsaved |= stored->trouble || cores != stored->cores;
    g_clear_pointer(&stored->trouble, g_free);
    stored->trouble_since_us = 0;
    stored->cores = cores;
    node->alive = true;
    node->lost = false;
    node->full = full;
    node->failures = 0;
    queue_note_change(node->pool->queue);
}

static gboolean on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *context)
{
    struct pool_node *node = context;
    g_autoptr(GError) error = NULL;
    channel_fill(&node->contact->channel, &error);
    while (!error && node->contact) {
        g_autoptr(json_t) message = channel_take(&node->contact->channel, NULL, &error);
        if (!message)
            break;
        if (json_object_get(message, "alive"))
            note_alive(node, message);
        else if (json_get_text(message, "failure"))
            note_failure(node, json_get_text(message, "failure"));
        else
            remote_hear(node, message);
    }
    if (error)
        note_failure(node, "its courier died");
    return G_SOURCE_CONTINUE;
}

static gboolean on_writable(int fd, G_GNUC_UNUSED GIOCondition condition, void *context)
{
    struct contact *contact = context;
    ssize_t sent = send(fd, contact->unsent->str, contact->unsent->len, MSG_NOSIGNAL | MSG_DONTWAIT);
    g_string_erase(contact->unsent, 0, sent < 0 && errno == EAGAIN ? 0 : sent);
    if (contact->unsent->len == 0)
        g_clear_handle_id(&contact->writer, g_source_remove);
    else if (!contact->writer)
        contact->writer = g_unix_fd_add(fd, G_IO_OUT, on_writable, contact);
    return G_SOURCE_CONTINUE;
}

void contact_tell(struct pool_node *node, json_t *message)
{
    if (node->contact) {
        channel_encode(node->contact->unsent, message, NULL);
        on_writable(node->contact->channel.out, G_IO_OUT, node->contact);
    }
    json_decref(message);
}

G_GNUC_NORETURN static void become_courier(const struct pool_node *node)
{
    const struct queue *queue = node->pool->queue;
    signal(SIGXFSZ, SIG_IGN);
    G_GNUC_UNUSED int ignored = chdir("/");
    if (node->pool->ssh_agent)
        g_setenv("SSH_AUTH_SOCK", node->pool->ssh_agent, TRUE);
    char **names = g_new0(char *, node->attempts->len + 1);
    for (unsigned i = 0; i < node->attempts->len; i++)
        names[i] = (char *)remote_name(node->attempts->pdata[i]);
    int pulse_s = (int)CLAMP(queue->config.lost_after_us / SECOND_US / 8, 1, LONGEST_PULSE_S);
    courier_run(&(struct courier_options){queue->home, node->stored.access, node->stored.key, pulse_s, names},
                STDIN_FILENO);
    _exit(0);
}

void contact_open(struct pool_node *node)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        note_failure(node, g_strerror(errno));
        return;
    }
    /* It must not outlive the queue: the next queue may give up on an attempt that it would still bring home.
     * Nor may it hold the queue's output, whose end the queue's starter may wait for. */
    struct child_options options = {CHILD_STREAMS(ends[1], CHILD_NO_STREAM, CHILD_NO_STREAM), "yacourier",
                                    .own_session = true, .dies_with_parent = true};
    g_autoptr(GError) error = NULL;
    pid_t courier = child_fork(&options, &error);
    if (courier == 0)
        become_courier(node);
    if (courier < 0) {
        note_failure(node, error->message);
        close(ends[0]);
    } else {
        node->contact = g_new(struct contact, 1);
        *node->contact = (struct contact){courier, channel_open(ends[0], ends[0], 0), g_string_new(NULL),
                                          .reader = g_unix_fd_add(ends[0], G_IO_IN, on_readable, node)};
        queue_wake(node->pool->queue);
    }
    close(ends[1]);
}
