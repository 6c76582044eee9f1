#include "watchdog/probe/trace/interruption.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "watchdog/probe/trace/machine.h"

/* Starting so short a timeout anew is a delay that any busy machine causes too. */
#define NEGLIGIBLE_TIMEOUT_MS 10
/* The same on every processor, and missing from older headers. */
#define SYSCALL_EPOLL_PWAIT2 441

enum shape {
    SLEEP,
    REPEATABLE,
    POLL,
    MASKED_WAIT,      /* ARGUMENT points to a signal mask, which a stop lifts for a moment */
    WAIT_IN_MS,       /* ARGUMENT is the timeout */
    WAIT_IN_TIMESPEC, /* ARGUMENT points to the timeout */
    READ,
    RECEIVE, /* ARGUMENT has the flags, here and in the next */
    SEND,
    WRITE,
    COPY,
    RANDOM,
};

enum length {
    LENGTH_NONE,
    LENGTH_SECOND_ARGUMENT,
    LENGTH_THIRD_ARGUMENT,
    LENGTH_OF_VECTOR,
    LENGTH_OF_MESSAGE,
};

static const struct row {
    long number;
    enum shape shape;
    int argument;
    enum length length;
} rows[] = {
    {SYS_nanosleep, .shape = SLEEP},
    {SYS_clock_nanosleep, .shape = SLEEP},
    {SYS_restart_syscall, .shape = SLEEP},
    {SYS_futex, .shape = SLEEP},
    {SYS_wait4, .shape = SLEEP},
    {SYS_waitid, .shape = SLEEP},
    {SYS_flock, .shape = REPEATABLE},
    {SYS_ppoll, .shape = MASKED_WAIT, 3},
    {SYS_pselect6, .shape = MASKED_WAIT, 5},
    {SYS_epoll_pwait, .shape = WAIT_IN_MS, 3},
    {SYSCALL_EPOLL_PWAIT2, .shape = WAIT_IN_TIMESPEC, 3},
    {SYS_rt_sigtimedwait, .shape = WAIT_IN_TIMESPEC, 2},
    {SYS_semtimedop, .shape = WAIT_IN_TIMESPEC, 3},
    {SYS_read, .shape = READ},
    {SYS_readv, .shape = READ},
    {SYS_recvfrom, RECEIVE, 3, LENGTH_THIRD_ARGUMENT},
    {SYS_recvmsg, RECEIVE, 2, LENGTH_OF_MESSAGE},
    {SYS_sendto, SEND, 3, LENGTH_THIRD_ARGUMENT},
    {SYS_sendmsg, SEND, 2, LENGTH_OF_MESSAGE},
    {SYS_write, WRITE, 0, LENGTH_THIRD_ARGUMENT},
    {SYS_writev, WRITE, 0, LENGTH_OF_VECTOR},
    {SYS_sendfile, .shape = COPY},
    {SYS_splice, .shape = COPY},
    {SYS_getrandom, RANDOM, 0, LENGTH_SECOND_ARGUMENT},
#ifdef SYS_poll /* the older calls, which aarch64 never had */
    {SYS_pause, .shape = SLEEP},
    {SYS_select, .shape = REPEATABLE},
    {SYS_poll, .shape = POLL},
    {SYS_epoll_wait, .shape = WAIT_IN_MS, 3},
#endif
};

static const struct row *row_of(long number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (rows[i].number == number)
            return &rows[i];
    return NULL;
}

static bool is_pipe(int pid, int fd)
{
    g_autofree char *target = procfile_descriptor(pid, fd);
    return target && g_str_has_prefix(target, "pipe:");
}

static bool is_nonblocking(int pid, int fd)
{
    char text[256];
    const char *flags =
        procfile_read(text, sizeof text, "%d/fdinfo/%d", pid, fd) ? strstr(text, "flags:") : NULL;
    return flags && (strtol(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static bool read_memory(int pid, uint64_t address, void *buffer, size_t size)
{
    return process_vm_readv(pid, &(struct iovec){buffer, size}, 1,
                            &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0) == (ssize_t)size;
}

static uint64_t length_of_vector(int pid, uint64_t address, uint64_t count)
{
    struct iovec pieces[IOV_MAX];
    if (count > IOV_MAX || !read_memory(pid, address, pieces, count * sizeof *pieces))
        return 0;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += pieces[i].iov_len;
    return total;
}

/* How many bytes the call was asked to transfer, or 0 when that cannot be told. */
static uint64_t length_of(int pid, const struct row *row, const uint64_t *arguments)
{
    struct msghdr message;
    switch (row->length) {
    case LENGTH_SECOND_ARGUMENT:
        return arguments[1];
    case LENGTH_THIRD_ARGUMENT:
        return arguments[2];
    case LENGTH_OF_VECTOR:
        return length_of_vector(pid, arguments[1], arguments[2]);
    case LENGTH_OF_MESSAGE:
        return read_memory(pid, arguments[1], &message, sizeof message)
                   ? length_of_vector(pid, (uintptr_t)message.msg_iov, message.msg_iovlen)
                   : 0;
    default:
        return 0;
    }
}

enum interruption interruption_of(int pid, const struct procfile_syscall *call)
{
    const struct row *row = row_of(call->number);
    if (!row)
        return INTERRUPTION_UNKNOWN;
    uint64_t argument = call->arguments[row->argument];
    bool has_mask = call->number == SYS_epoll_pwait || call->number == SYSCALL_EPOLL_PWAIT2;
    bool can_repeat = MACHINE_UNDOES_INTERRUPTIONS && !(has_mask && call->arguments[4]);
    switch (row->shape) {
    case SLEEP:
        return INTERRUPTION_RESUMES;
    case REPEATABLE:
        return INTERRUPTION_REPEATS;
    case POLL:
        return INTERRUPTION_HIDES_CALL;
    case MASKED_WAIT:
        /* pselect6 gets a pointer to the mask's pointer. */
        if (argument && call->number == SYS_pselect6)
            read_memory(pid, argument, &argument, sizeof argument);
        return argument ? INTERRUPTION_UNKNOWN : INTERRUPTION_REPEATS;
    case WAIT_IN_MS:
        return can_repeat && (int)argument <= NEGLIGIBLE_TIMEOUT_MS ? INTERRUPTION_REPEATS
                                                                    : INTERRUPTION_RESTARTS_TIMER;
    case WAIT_IN_TIMESPEC:
        return can_repeat && !argument ? INTERRUPTION_REPEATS : INTERRUPTION_RESTARTS_TIMER;
    case READ:
        /* A socket or a terminal may have a timeout of its own. */
        return is_pipe(pid, (int)call->arguments[0]) ? INTERRUPTION_REPEATS : INTERRUPTION_RESTARTS_TIMER;
    case RECEIVE:
        return argument & MSG_WAITALL ? INTERRUPTION_CUTS_SHORT : INTERRUPTION_RESTARTS_TIMER;
    default:
        return INTERRUPTION_CUTS_SHORT;
    }
}

bool interruption_has_cut(int pid, const struct procfile_syscall *call, long result)
{
    const struct row *row = row_of(call->number);
    if (result <= 0 || interruption_of(pid, call) != INTERRUPTION_CUTS_SHORT ||
        (uint64_t)result >= length_of(pid, row, call->arguments))
        return false;
    /* MPI's own transfers never block, and are often short by themselves. */
    bool has_flags = row->shape == RECEIVE || row->shape == SEND;
    return row->shape == RANDOM || !((has_flags && (call->arguments[row->argument] & MSG_DONTWAIT)) ||
                                     is_nonblocking(pid, (int)call->arguments[0]));
}
