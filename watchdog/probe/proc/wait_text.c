#include "watchdog/probe/proc/wait_text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "watchdog/probe/proc/timers.h"
#include "watchdog/probe/proc/waits.h"

#define LONGEST_PATH 300
/* More is how programs spell "for ever". */
#define LONGEST_TIMER_US (INT64_C(365) * 86400 * SECOND_US)

static char *name_process(int pid)
{
    struct proctable_row row;
    return proctable_read_one(pid, &row) ? g_strdup_printf("%s (pid %d)", row.name, pid)
                                         : g_strdup_printf("pid %d", pid);
}

/* In /proc/locks each lock is followed by its waiters, which have an arrow. Returns 0 if it does not tell. */
static int lock_holder(int waiter)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/locks", &text, NULL, NULL))
        return 0;
    int holder = 0;
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *arrow = strstr(line, "->");
        int pid;
        if (sscanf(arrow ? arrow : line, "%*s %*s %*s %*s %d", &pid) != 1)
            continue;
        if (!arrow)
            holder = pid;
        else if (pid == waiter)
            return MAX(holder, 0);
    }
    return 0;
}

static char *describe_lock(int pid, int fd)
{
    g_autofree char *path = procfile_descriptor(pid, fd);
    int holder = lock_holder(pid);
    g_autofree char *name = holder ? name_process(holder) : NULL;
    return g_strconcat("waits for a lock on ", path ? path : "a file", name ? ", held by " : NULL, name,
                       NULL);
}

static char *describe_path(int pid, const char *verb, uint64_t address)
{
    char path[LONGEST_PATH + 1] = "";
    /* In two steps, since a read that runs into an unmapped page fails whole. */
    size_t to_page_end = (size_t)getpagesize() - address % (size_t)getpagesize();
    size_t first = procfile_memory(pid, address, path, MIN(to_page_end, LONGEST_PATH));
    procfile_memory(pid, address + first, path + first, LONGEST_PATH - first);
    return *path ? g_strdup_printf("waits to %s %s", verb, path) : NULL;
}

struct search {
    const char *pipe;
    int pid;
    bool wants_writer;
    bool found;
};

static void on_descriptor(int fd, const char *target, void *context)
{
    struct search *search = context;
    char text[256];
    if (strcmp(target, search->pipe) != 0 ||
        !procfile_read(text, sizeof text, "%d/fdinfo/%d", search->pid, fd))
        return;
    const char *flags = strstr(text, "flags:");
    bool writes = flags && (strtol(flags + strlen("flags:"), NULL, 8) & O_ACCMODE) != O_RDONLY;
    search->found |= writes == search->wants_writer;
}

static char *describe_pipe(int pid, const char *pipe, bool writes, const struct proctree *tree)
{
    const GPtrArray *members = proctree_members(tree);
    struct search search = {.pipe = pipe, .wants_writer = !writes};
    for (unsigned i = members->len; i-- > 0 && !search.found;) {
        search.pid = ((struct member *)members->pdata[i])->row.pid;
        if (search.pid != pid)
            procfile_each_descriptor(search.pid, on_descriptor, &search);
    }
    g_autofree char *other = search.found ? name_process(search.pid) : NULL;
    return g_strconcat(writes ? "waits to write to a full pipe" : "waits to read from a pipe",
                       !other   ? NULL
                       : writes ? ", which is read by "
                                : ", which is written by ",
                       other, NULL);
}

static char *describe_descriptor(int pid, int fd, bool writes, const struct proctree *tree,
                                 const struct sockets *sockets)
{
    g_autofree char *target = procfile_descriptor(pid, fd);
    if (!target)
        return NULL;
    if (g_str_has_prefix(target, "pipe:"))
        return describe_pipe(pid, target, writes, tree);
    if (strcmp(target, "anon_inode:inotify") == 0)
        return g_strdup("waits for a file to change");
    if (*target == '/')
        return g_strdup_printf("waits to %s %s", writes ? "write to" : "read from", target);
    if (!g_str_has_prefix(target, "socket:["))
        return NULL;
    g_autofree char *peer =
        sockets_peer_address(sockets, (uint32_t)strtoul(target + strlen("socket:["), NULL, 10));
    return g_strdup_printf("waits to %s %s", writes ? "send to" : "hear from", peer ? peer : "a socket");
}

static char *describe_file_call(int pid, const struct procfile_syscall *call)
{
    switch (call->number) {
    case SYS_flock:
    case SYS_fcntl:
        return describe_lock(pid, (int)call->arguments[0]);
    case SYS_openat:
        return describe_path(pid, "open", call->arguments[1]);
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_faccessat:
        return describe_path(pid, "look up", call->arguments[1]);
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_close: {
        g_autofree char *path = procfile_descriptor(pid, (int)call->arguments[0]);
        return path ? g_strdup_printf("waits for storage to take %s", path) : NULL;
    }
    default:
        return NULL;
    }
}

char *wait_text(int pid, int tid, const struct proctree *tree, const struct sockets *sockets)
{
    struct procfile_syscall call;
    if (waits_read_call(pid, tid, &call) != PROCFILE_BLOCKED)
        return NULL;
    long number = call.number;
    bool writes = number == SYS_write || number == SYS_writev || number == SYS_pwrite64 ||
                  number == SYS_pwritev || number == SYS_sendto || number == SYS_sendmsg;
    char *text = describe_file_call(pid, &call);
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    waits_list_descriptors(pid, &call, fds);
    for (unsigned i = 0; !text && i < fds->len; i++)
        text = describe_descriptor(pid, g_array_index(fds, int, i), writes, tree, sockets);
    if (text || number == SYS_futex)
        return text ? text : g_strdup("waits for another thread or a lock");
    int64_t timer_us = timers_of_call(pid, &call);
    if (timer_us == TIMER_UNKNOWN)
        return g_strdup("sleeps on a timer");
    g_autofree char *length = timer_us < SECOND_US / 10 ? g_strdup("0.1s") : duration_format(timer_us);
    return timer_us > LONGEST_TIMER_US ? g_strdup("sleeps for ever")
           : timer_us                  ? g_strdup_printf("sleeps for up to %s", length)
                                       : NULL;
}
