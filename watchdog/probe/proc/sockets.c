#include "watchdog/probe/proc/sockets.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define TCP_STATE_ESTABLISHED 1
#define TCP_STATE_TIME_WAIT 6
#define TCP_STATE_LISTEN 10
/* Where Python's multiprocessing and PyTorch listen for the processes that they have started themselves. */
#define PRIVATE_LISTENERS "@(*/pymp-*/*|listener-*|*/torch-shm-dir-*/*)"

struct endpoint {
    uint32_t address[4]; /* IPv4 as mapped into IPv6 */
    uint32_t port;
};

struct held_socket {
    struct endpoint ends[2]; /* ours, then the peer's; first, so that a socket is its own key */
    bool connected;
    bool retransmitting;
    bool unacknowledged;
    bool established_within_host;
    bool present;
    int64_t bytes;
    int64_t moved; /* since the survey before */
};

struct sockets {
    GHashTable *held;    /* by inode */
    GHashTable *by_ends; /* the connected ones */
    GArray *within_host; /* both ends of anyone's connections from this host to itself */
    uint32_t unix_peer;
    char unix_name[128];
};

typedef void reply_fn(struct sockets *sockets, const struct nlmsghdr *reply);

static guint hash_ends(const void *pointer)
{
    const struct endpoint *ends = pointer;
    return ends[0].port << 16 ^ ends[1].port ^ ends[1].address[3];
}

static gboolean same_ends(const void *left, const void *right)
{
    return memcmp(left, right, 2 * sizeof(struct endpoint)) == 0;
}

struct sockets *sockets_new(void)
{
    struct sockets *sockets = g_new0(struct sockets, 1);
    sockets->held = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    sockets->by_ends = g_hash_table_new(hash_ends, same_ends);
    sockets->within_host = g_array_new(FALSE, FALSE, 2 * sizeof(struct endpoint));
    return sockets;
}

void sockets_free(struct sockets *sockets)
{
    g_hash_table_unref(sockets->by_ends);
    g_hash_table_unref(sockets->held);
    g_array_unref(sockets->within_host);
    g_free(sockets);
}

static gboolean forget_unless_present(G_GNUC_UNUSED void *inode, void *pointer, G_GNUC_UNUSED void *context)
{
    struct held_socket *held = pointer;
    bool was_present = held->present;
    held->present = held->connected = false;
    held->moved = 0;
    return !was_present;
}

void sockets_begin(struct sockets *sockets)
{
    g_hash_table_remove_all(sockets->by_ends);
    g_hash_table_foreach_remove(sockets->held, forget_unless_present, NULL);
}

void sockets_add(struct sockets *sockets, uint32_t inode)
{
    struct held_socket *held = g_hash_table_lookup(sockets->held, GUINT_TO_POINTER(inode));
    if (!held) {
        held = g_new0(struct held_socket, 1);
        g_hash_table_insert(sockets->held, GUINT_TO_POINTER(inode), held);
    }
    held->present = true;
}

static struct held_socket *find(const struct sockets *sockets, uint32_t inode)
{
    struct held_socket *held = g_hash_table_lookup(sockets->held, GUINT_TO_POINTER(inode));
    return held && held->present ? held : NULL;
}

static bool ask_kernel(struct sockets *sockets, const void *question, size_t size, bool dump,
                       reply_fn *on_reply)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    struct nlmsghdr header = {.nlmsg_len = (uint32_t)NLMSG_LENGTH(size),
                              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                              .nlmsg_flags = NLM_F_REQUEST | (dump ? NLM_F_DUMP : NLM_F_ACK)};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)question, size}};
    bool failed = sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) < 0;
    for (bool done = failed; !done;) {
        _Alignas(struct nlmsghdr) char buffer[32768];
        ssize_t length = recv(fd, buffer, sizeof buffer, 0);
        done = failed = length <= 0;
        for (size_t at = 0; !done && at + sizeof header <= (size_t)length;) {
            const struct nlmsghdr *reply = (const struct nlmsghdr *)(buffer + at);
            done = reply->nlmsg_type == NLMSG_DONE || reply->nlmsg_type == NLMSG_ERROR;
            if (done)
                failed = *(const int *)NLMSG_DATA(reply) < 0;
            else
                on_reply(sockets, reply);
            at += NLMSG_ALIGN(reply->nlmsg_len);
        }
    }
    close(fd);
    return !failed;
}

/* Copies as much of the attribute as there is: older kernels send shorter ones. */
static void read_attribute(const struct nlmsghdr *reply, size_t message_size, unsigned type, void *value,
                           size_t size)
{
    for (size_t at = NLMSG_SPACE(message_size); at + sizeof(struct rtattr) <= reply->nlmsg_len;) {
        const struct rtattr *attribute = (const struct rtattr *)((const char *)reply + at);
        if (attribute->rta_type == type)
            memcpy(value, attribute + 1, MIN(size, attribute->rta_len - sizeof *attribute));
        at += NLMSG_ALIGN((size_t)MAX(attribute->rta_len, sizeof *attribute));
    }
}

static struct endpoint endpoint_of(int family, const uint32_t *address, uint16_t port)
{
    if (family == AF_INET)
        return (struct endpoint){{0, 0, htonl(0xffff), address[0]}, port};
    return (struct endpoint){{address[0], address[1], address[2], address[3]}, port};
}

static void on_tcp(struct sockets *sockets, const struct nlmsghdr *reply)
{
    const struct inet_diag_msg *message = NLMSG_DATA(reply);
    const struct endpoint ends[] = {
        endpoint_of(message->idiag_family, message->id.idiag_src, message->id.idiag_sport),
        endpoint_of(message->idiag_family, message->id.idiag_dst, message->id.idiag_dport)};
    bool within_host = memcmp(ends[0].address, ends[1].address, sizeof ends[0].address) == 0;
    if (within_host)
        g_array_append_vals(sockets->within_host, ends, 1);
    struct held_socket *held = find(sockets, message->idiag_inode);
    if (!held || held->connected)
        return;
    struct tcp_info info = {0};
    read_attribute(reply, sizeof *message, INET_DIAG_INFO, &info, sizeof info);
    memcpy(held->ends, ends, sizeof ends);
    held->connected = true;
    held->established_within_host = within_host && message->idiag_state == TCP_STATE_ESTABLISHED;
    /* A peer that does not read still answers probes, which resets their count. */
    int64_t bytes = (int64_t)(info.tcpi_bytes_acked + info.tcpi_bytes_received);
    bool stuck_in_flight = held->unacknowledged && info.tcpi_unacked > 0 && bytes == held->bytes;
    held->retransmitting = info.tcpi_retransmits > 0 || info.tcpi_probes > 1 || stuck_in_flight;
    held->unacknowledged = info.tcpi_unacked > 0;
    g_hash_table_add(sockets->by_ends, held);
    held->moved = bytes - held->bytes;
    held->bytes = bytes;
}

/* A connection whose other end we can see to be closed will not heal. */
static gboolean may_heal(void *pointer, G_GNUC_UNUSED void *value, void *context)
{
    const struct held_socket *held = pointer;
    const GArray *within_host = ((struct sockets *)context)->within_host;
    if (!held->retransmitting || !held->established_within_host)
        return held->retransmitting;
    for (unsigned i = 0; i < within_host->len; i++)
        if (same_ends(&g_array_index(within_host, struct endpoint, 2 * i),
                      (struct endpoint[]){held->ends[1], held->ends[0]}))
            return TRUE;
    return FALSE;
}

bool sockets_survey(struct sockets *sockets, bool *retransmitting)
{
    struct inet_diag_req_v2 question = {.sdiag_family = AF_INET,
                                        .sdiag_protocol = IPPROTO_TCP,
                                        .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                        .idiag_states =
                                            ~(1U << TCP_STATE_LISTEN | 1U << TCP_STATE_TIME_WAIT)};
    bool any = g_hash_table_size(sockets->held) > 0;
    bool answered = !any || ask_kernel(sockets, &question, sizeof question, true, on_tcp);
    question.sdiag_family = AF_INET6;
    if (any && !ask_kernel(sockets, &question, sizeof question, true, on_tcp))
        answered &= access("/proc/net/tcp6", F_OK) != 0;
    *retransmitting = g_hash_table_find(sockets->by_ends, may_heal, sockets) != NULL;
    g_array_set_size(sockets->within_host, 0);
    return answered;
}

int64_t sockets_take_bytes(struct sockets *sockets, uint32_t inode)
{
    struct held_socket *held = find(sockets, inode);
    int64_t moved = held ? held->moved : 0;
    if (held)
        held->moved = 0;
    return moved;
}

char *sockets_peer_address(const struct sockets *sockets, uint32_t inode)
{
    const struct held_socket *held = find(sockets, inode);
    if (!held || !held->connected)
        return NULL;
    const uint32_t *address = held->ends[1].address;
    bool is_ipv4 = !address[0] && !address[1] && address[2] == htonl(0xffff);
    char text[INET6_ADDRSTRLEN];
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, is_ipv4 ? address + 3 : address, text, sizeof text);
    return g_strdup_printf("%s port %u", text, ntohs((uint16_t)held->ends[1].port));
}

bool sockets_is_tcp_to_outside(const struct sockets *sockets, uint32_t inode)
{
    const struct held_socket *held = find(sockets, inode);
    return held && held->connected &&
           !g_hash_table_contains(sockets->by_ends, (struct endpoint[]){held->ends[1], held->ends[0]});
}

static void on_unix(struct sockets *sockets, const struct nlmsghdr *reply)
{
    read_attribute(reply, sizeof(struct unix_diag_msg), UNIX_DIAG_PEER, &sockets->unix_peer,
                   sizeof sockets->unix_peer);
    read_attribute(reply, sizeof(struct unix_diag_msg), UNIX_DIAG_NAME, sockets->unix_name,
                   sizeof sockets->unix_name - 1);
}

bool sockets_may_lead_outside(struct sockets *sockets, uint32_t inode)
{
    const struct held_socket *held = find(sockets, inode);
    if (held && held->connected)
        return sockets_is_tcp_to_outside(sockets, inode);
    struct unix_diag_req question = {.sdiag_family = AF_UNIX,
                                     .udiag_states = ~0U,
                                     .udiag_ino = inode,
                                     .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_NAME,
                                     .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    sockets->unix_peer = 0;
    memset(sockets->unix_name, 0, sizeof sockets->unix_name);
    ask_kernel(sockets, &question, sizeof question, false, on_unix);
    /* An abstract name begins with a null byte. */
    const char *name = sockets->unix_name + !*sockets->unix_name;
    return !find(sockets, sockets->unix_peer) && fnmatch(PRIVATE_LISTENERS, name, FNM_EXTMATCH) != 0;
}
