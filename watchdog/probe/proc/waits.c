#include "watchdog/probe/proc/waits.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "watchdog/probe/proc/procfile.h"
#include "watchdog/probe/proc/timers.h"

#define MOST_DESCRIPTORS 1024

enum subject {
    ON_NOTHING,
    ON_TIMER,
    ON_FILE,
    ON_OPEN,
    ON_DESCRIPTOR,
    ON_POLL_SET,
    ON_SELECT_SET,
    ON_EPOLL_SET,
    ON_ANOTHER_THREAD,
    ON_CHILD,
};

static const struct {
    long number;
    enum subject subject;
} calls[] = {
    {SYS_nanosleep, ON_TIMER},
    {SYS_clock_nanosleep, ON_TIMER},
    {SYS_restart_syscall, ON_TIMER}, /* a timed sleep that one of our stops interrupted */
    {SYS_flock, ON_FILE},
    {SYS_fcntl, ON_FILE},
    {SYS_fsync, ON_FILE},
    {SYS_fdatasync, ON_FILE},
    {SYS_sync, ON_FILE},
    {SYS_syncfs, ON_FILE},
    {SYS_msync, ON_FILE},
    {SYS_sync_file_range, ON_FILE},
    {SYS_close, ON_FILE},
    {SYS_fstat, ON_FILE},
    {SYS_newfstatat, ON_FILE},
    {SYS_statx, ON_FILE},
    {SYS_statfs, ON_FILE},
    {SYS_faccessat, ON_FILE},
    {SYS_getdents64, ON_FILE},
    {SYS_mkdirat, ON_FILE},
    {SYS_unlinkat, ON_FILE},
    {SYS_renameat, ON_FILE},
    {SYS_ftruncate, ON_FILE},
    {SYS_fallocate, ON_FILE},
    {SYS_copy_file_range, ON_FILE},
    {SYS_io_getevents, ON_FILE},
    {SYS_openat, ON_OPEN},
    {SYS_read, ON_DESCRIPTOR},
    {SYS_readv, ON_DESCRIPTOR},
    {SYS_pread64, ON_DESCRIPTOR},
    {SYS_preadv, ON_DESCRIPTOR},
    {SYS_write, ON_DESCRIPTOR},
    {SYS_writev, ON_DESCRIPTOR},
    {SYS_pwrite64, ON_DESCRIPTOR},
    {SYS_pwritev, ON_DESCRIPTOR},
    {SYS_sendfile, ON_DESCRIPTOR},
    {SYS_splice, ON_DESCRIPTOR},
    {SYS_recvfrom, ON_DESCRIPTOR},
    {SYS_recvmsg, ON_DESCRIPTOR},
    {SYS_recvmmsg, ON_DESCRIPTOR},
    {SYS_sendto, ON_DESCRIPTOR},
    {SYS_sendmsg, ON_DESCRIPTOR},
    {SYS_connect, ON_DESCRIPTOR},
    {SYS_accept, ON_DESCRIPTOR},
    {SYS_accept4, ON_DESCRIPTOR},
    {TIMERS_POLL, ON_POLL_SET},
    {SYS_ppoll, ON_POLL_SET},
    {SYS_pselect6, ON_SELECT_SET},
    {SYS_epoll_pwait, ON_EPOLL_SET},
    {SYS_futex, ON_ANOTHER_THREAD},
    {SYS_wait4, ON_CHILD},
    {SYS_waitid, ON_CHILD},
#ifdef SYS_open /* the older calls, which aarch64 never had */
    {SYS_open, ON_OPEN},
    {SYS_stat, ON_FILE},
    {SYS_lstat, ON_FILE},
    {SYS_access, ON_FILE},
    {SYS_mkdir, ON_FILE},
    {SYS_unlink, ON_FILE},
    {SYS_rename, ON_FILE},
    {SYS_select, ON_SELECT_SET},
    {SYS_epoll_wait, ON_EPOLL_SET},
    {SYS_pause, ON_CHILD},
#endif
};

static enum subject subject_of(long number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (calls[i].number == number)
            return calls[i].subject;
    return ON_NOTHING;
}

bool waits_is_pause(long syscall_number)
{
    return subject_of(syscall_number) == ON_TIMER || syscall_number == SYS_sched_yield;
}

/* The launcher passes it on through a pipe, and an ended one would have woken the reader. */
static bool our_input_may_be_open(void)
{
    struct stat status;
    return isatty(STDIN_FILENO) ||
           (fstat(STDIN_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) &&
            poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0);
}

static enum wait wait_on_descriptor(int pid, int fd, struct sockets *sockets)
{
    g_autofree char *target = procfile_descriptor(pid, fd);
    if (!target)
        return WAIT_OTHER;
    if (g_str_has_prefix(target, "socket:[")) {
        uint32_t inode = (uint32_t)strtoul(target + strlen("socket:["), NULL, 10);
        return sockets_is_tcp_to_outside(sockets, inode)  ? WAIT_PEER
               : sockets_may_lead_outside(sockets, inode) ? WAIT_ANY_PEER
                                                          : WAIT_OTHER;
    }
    bool terminal = g_str_has_prefix(target, "/dev/pts/") || g_str_has_prefix(target, "/dev/tty");
    if (terminal || g_str_has_prefix(target, "pipe:"))
        return (fd == STDIN_FILENO || terminal) && our_input_may_be_open() ? WAIT_INPUT : WAIT_OTHER;
    if (*target != '/')
        return strcmp(target, "anon_inode:inotify") == 0 ? WAIT_FILE_CHANGE : WAIT_OTHER;
    /* From the cache alone, for the file system may be the very thing that hangs. */
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
    struct statx status;
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0 || S_ISREG(status.stx_mode))
        return WAIT_STORAGE;
    return !S_ISFIFO(status.stx_mode) ? WAIT_OTHER : fd == STDIN_FILENO ? WAIT_INPUT : WAIT_PEER;
}

static void list_descriptors(int pid, const struct procfile_syscall *call, enum subject subject, GArray *fds)
{
    const uint64_t *arguments = call->arguments;
    if (subject == ON_EPOLL_SET) {
        procfile_numbers(fds, "tfd:", "%d/fdinfo/%d", pid, (int)arguments[0]);
    } else if (subject == ON_POLL_SET) {
        struct pollfd set[MOST_DESCRIPTORS];
        size_t size =
            procfile_memory(pid, arguments[0], set, MIN(arguments[1], MOST_DESCRIPTORS) * sizeof *set);
        for (size_t i = 0; i < size / sizeof *set; i++)
            g_array_append_val(fds, set[i].fd);
    }
    for (size_t set = 1; subject == ON_SELECT_SET && set <= 2; set++) {
        unsigned char bits[MOST_DESCRIPTORS / 8] = {0};
        int count = (int)MIN(arguments[0], MOST_DESCRIPTORS);
        procfile_memory(pid, arguments[set], bits, (size_t)(count + 7) / 8);
        for (int fd = 0; fd < count; fd++)
            if (bits[fd / 8] >> fd % 8 & 1)
                g_array_append_val(fds, fd);
    }
}

static enum wait wait_on_set(int pid, const struct procfile_syscall *call, enum subject subject,
                             struct sockets *sockets)
{
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    list_descriptors(pid, call, subject, fds);
    enum wait weakest = fds->len == 0 ? WAIT_TIMER : WAIT_OTHER;
    for (unsigned i = 0; i < MIN(fds->len, MOST_DESCRIPTORS); i++) {
        enum wait wait = wait_on_descriptor(pid, g_array_index(fds, int, i), sockets);
        if (wait == WAIT_ANY_PEER)
            weakest = wait;
        else if (wait == WAIT_PEER || (wait != WAIT_OTHER && weakest == WAIT_OTHER))
            return wait;
    }
    return weakest;
}

struct holder {
    struct sockets *sockets;
    bool has_outside_peer;
};

static void on_descriptor(G_GNUC_UNUSED int fd, const char *target, void *context)
{
    struct holder *holder = context;
    if (g_str_has_prefix(target, "socket:["))
        holder->has_outside_peer |= sockets_is_tcp_to_outside(
            holder->sockets, (uint32_t)strtoul(target + strlen("socket:["), NULL, 10));
}

/* Where ptrace is denied, so is the syscall file, but the kernel function that a thread sleeps in is not. */
static enum wait wait_by_channel(int pid, int tid, struct sockets *sockets, bool sockets_too)
{
    char channel[128];
    if (!procfile_read(channel, sizeof channel, "%d/task/%d/wchan", pid, tid))
        return WAIT_OTHER;
    if (strstr(channel, "fifo_open") || strstr(channel, "wait_for_partner") || strstr(channel, "accept"))
        return WAIT_PEER;
    if (strstr(channel, "locks_") || strstr(channel, "setlk") || strstr(channel, "flock") ||
        strstr(channel, "request_wait_answer"))
        return WAIT_STORAGE;
    if (strstr(channel, "nanosleep"))
        return WAIT_TIMER;
    if (strstr(channel, "futex") || strstr(channel, "do_wait"))
        return strstr(channel, "futex") ? WAIT_THREAD : WAIT_CHILD;
    if (!sockets_too || strstr(channel, "sleep"))
        return WAIT_OTHER;
    struct holder holder = {sockets, strstr(channel, "unix_") != NULL};
    procfile_each_descriptor(pid, on_descriptor, &holder);
    return holder.has_outside_peer ? WAIT_PEER : WAIT_OTHER;
}

static enum wait wait_in_call(int pid, int tid, const struct procfile_syscall *call, struct sockets *sockets)
{
    enum subject subject = subject_of(call->number);
    switch (subject) {
    case ON_TIMER:
        return WAIT_TIMER;
    case ON_FILE:
        return WAIT_STORAGE;
    case ON_OPEN:
        return wait_by_channel(pid, tid, sockets, false) == WAIT_PEER ? WAIT_PEER : WAIT_STORAGE;
    case ON_DESCRIPTOR:
        return wait_on_descriptor(pid, (int)call->arguments[0], sockets);
    case ON_POLL_SET:
    case ON_SELECT_SET:
    case ON_EPOLL_SET:
        return wait_on_set(pid, call, subject, sockets);
    case ON_ANOTHER_THREAD:
        return WAIT_THREAD;
    case ON_CHILD:
        return WAIT_CHILD;
    default:
        return WAIT_OTHER;
    }
}

enum procfile_activity waits_read_call(int pid, int tid, struct procfile_syscall *call)
{
    enum procfile_activity activity = procfile_syscall(pid, tid, call);
    if (activity != PROCFILE_BLOCKED || call->number != SYS_restart_syscall)
        return activity;
    /* A stop hides which call it is. But the arguments stay, and so does the kernel function. */
    char channel[128] = "";
    procfile_read(channel, sizeof channel, "%d/task/%d/wchan", pid, tid);
    bool takes_clock = call->arguments[0] < MOST_DESCRIPTORS && call->arguments[2] > G_MAXINT;
    if (strstr(channel, "futex"))
        call->number = SYS_futex;
    else if (takes_clock)
        call->number = SYS_clock_nanosleep;
    else if (call->arguments[1] <= MOST_DESCRIPTORS && !strstr(channel, "nanosleep"))
        call->number = TIMERS_POLL;
    return activity;
}

void waits_list_descriptors(int pid, const struct procfile_syscall *call, GArray *fds)
{
    enum subject subject = subject_of(call->number);
    int fd = (int)call->arguments[0];
    if (subject == ON_DESCRIPTOR)
        g_array_append_val(fds, fd);
    else if (subject == ON_POLL_SET || subject == ON_SELECT_SET || subject == ON_EPOLL_SET)
        list_descriptors(pid, call, subject, fds);
}

void waits_classify(int pid, struct thread_sample *thread, bool fed_by_launcher, struct sockets *sockets)
{
    struct procfile_syscall call;
    enum procfile_activity activity = waits_read_call(pid, thread->tid, &call);
    if (activity == PROCFILE_BLOCKED) {
        thread->wait = wait_in_call(pid, thread->tid, &call, sockets);
        thread->timer_us = timers_of_call(pid, &call);
    } else if (activity == PROCFILE_UNREADABLE) {
        thread->wait = wait_by_channel(pid, thread->tid, sockets, true);
        thread->timer_us = thread->wait == WAIT_TIMER ? TIMER_UNKNOWN : 0;
    }
    g_autofree char *input =
        thread->wait == WAIT_INPUT && !fed_by_launcher ? procfile_descriptor(pid, STDIN_FILENO) : NULL;
    /* The later stages of a pipeline wait for the job itself. */
    g_autofree char *ours = input ? procfile_descriptor(getpid(), STDIN_FILENO) : NULL;
    if (input && g_str_has_prefix(input, "pipe:") && g_strcmp0(input, ours) != 0)
        thread->wait = WAIT_OTHER;
}
