/* The job's parent, and all that is left of us if the supervisor is killed. Then it clears debug registers,
 * which only an ancestor may do under Yama, keeps the output flowing, and holds the job's orphans together.
 * It notes the job's end in the record, so that a job that has finished is not run again. It needs libc
 * alone, and starts with every signal blocked. */

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "watchdog/loop/keeper_protocol.h"
#include "watchdog/probe/output/write_all.h"
#include "watchdog/probe/trace/descriptors.h"
#include "watchdog/probe/trace/disarm.h"

#define MOST_ARMED 65536
#define MOST_LINKS 20000
/* Slurm signals a step's processes one after another. */
#define TWIN_PATIENCE_MS 50
#define TWIN_MEMORY_S 5

struct keeper {
    pid_t command;   /* 0 once it has ended */
    bool under_site; /* below the task of Slurm's plugin */
    bool notes_end;  /* in KEEPER_EXIT_NOTE */
    struct pollfd watched[2 + KEEPER_STREAMS];
    time_t received[NSIG];
    size_t armed_count;
    int armed[MOST_ARMED];
    size_t link_count;
    int links[MOST_LINKS];
};

enum {
    SUPERVISOR,
    SIGNALS,
    STREAMS
};

static void tell(int socket, enum keeper_subject subject, int value)
{
    send(socket, &(struct keeper_message){subject, value}, sizeof(struct keeper_message), MSG_NOSIGNAL);
}

static time_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1;
}

/* Returns whether any child is left. The command's end is told before it is collected, so that our own
 * death in between cannot lose it. */
static bool collect_children(struct keeper *keeper)
{
    for (;;) {
        siginfo_t change = {0};
        if (waitid(P_ALL, 0, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0)
            return false;
        if (change.si_pid == 0)
            return true;
        bool stopped = change.si_code == CLD_STOPPED || change.si_code == CLD_TRAPPED;
        if (change.si_pid == keeper->command && stopped) {
            tell(KEEPER_SOCKET, KEEPER_STOPPED, change.si_status);
        } else if (change.si_pid == keeper->command) {
            int status = change.si_code == CLD_EXITED ? W_EXITCODE(change.si_status, 0) : change.si_status;
            if (keeper->notes_end)
                dprintf(KEEPER_EXIT_NOTE, "status %d\n", status);
            if (keeper->under_site)
                tell(SITE_TASK_SOCKET, KEEPER_ENDED, status);
            tell(KEEPER_SOCKET, KEEPER_ENDED, status);
            keeper->command = 0;
        }
        waitid(P_PID, (id_t)change.si_pid, &change, (stopped ? WSTOPPED : WEXITED) | WNOHANG | __WALL);
    }
}

/* A signal that reached us too was sent to the whole group, and so to the command. It must not come twice:
 * Open MPI skips its clean-up on a second SIGTERM. */
static void forward(struct keeper *keeper, int signal)
{
    sigset_t twin;
    sigemptyset(&twin);
    sigaddset(&twin, signal);
    bool to_group =
        (keeper->received[signal] && now() - keeper->received[signal] <= TWIN_MEMORY_S) ||
        sigtimedwait(&twin, NULL, &(struct timespec){.tv_nsec = TWIN_PATIENCE_MS * 1000000L}) == signal;
    keeper->received[signal] = 0;
    if (keeper->command && !(to_group && getpgid(keeper->command) == getpgrp()))
        kill(keeper->command, signal);
}

static void stop_watching(struct pollfd *watched)
{
    close(watched->fd);
    watched->fd = -1;
}

static void on_supervisor_death(struct keeper *keeper)
{
    disarm_orphans(keeper->armed, keeper->armed_count);
    keeper->watched[SUPERVISOR].fd = -1;
    /* Across nodes, nobody could clean up later, so the job ends with its supervisor. That end is not
     * its own. */
    if (keeper->link_count > 0) {
        collect_children(keeper);
        keeper->notes_end = false;
    }
    for (size_t i = 0; i < keeper->link_count; i++) {
        dprintf(keeper->links[i], "\n%s\n", KEEPER_END_MESSAGE);
        close(keeper->links[i]);
    }
    const char *sweeper = getenv(KEEPER_SWEEPER);
    if (keeper->link_count > 0 && sweeper && fork() == 0) {
        execl(sweeper, "yawatch", "--sweep", "-", NULL);
        _exit(EXIT_FAILURE);
    }
}

/* It takes the place of one that has broken, if there is any. */
static void keep_link(struct keeper *keeper, int fd)
{
    size_t slot = 0;
    while (slot < keeper->link_count && poll(&(struct pollfd){keeper->links[slot], 0, 0}, 1, 0) == 0)
        slot++;
    if (fd < 0 || slot == MOST_LINKS)
        return;
    if (slot < keeper->link_count)
        close(keeper->links[slot]);
    else
        keeper->link_count++;
    keeper->links[slot] = fd;
}

static void on_message(struct keeper *keeper)
{
    struct keeper_message message;
    int fd;
    if (descriptors_receive(KEEPER_SOCKET, &message, sizeof message, &fd) != sizeof message) {
        /* Messages that it never read make the first read fail, with its own last ones still to come. */
        if (errno != ECONNRESET)
            on_supervisor_death(keeper);
        errno = 0;
    } else if (message.subject == KEEPER_FORWARD) {
        forward(keeper, message.value);
    } else if (message.subject == KEEPER_LINK) {
        keep_link(keeper, fd);
    } else if (message.subject == KEEPER_DROP_STREAM) {
        stop_watching(&keeper->watched[STREAMS + message.value]);
    } else if (message.subject == KEEPER_ARMED && keeper->armed_count < MOST_ARMED) {
        keeper->armed[keeper->armed_count++] = message.value;
    } else {
        for (size_t i = 0; i < keeper->armed_count; i++)
            if (keeper->armed[i] == message.value)
                keeper->armed[i] = keeper->armed[--keeper->armed_count];
    }
}

/* Returns whether there may be more. */
static bool copy_stream(struct pollfd *stream, int destination)
{
    char buffer[65536];
    ssize_t length = read(stream->fd, buffer, sizeof buffer);
    if (length < 0 && errno == EAGAIN)
        return false;
    if (length <= 0 || (!write_all(destination, buffer, (size_t)length) && errno == EPIPE))
        stop_watching(stream);
    return stream->fd >= 0;
}

int main(int argc, char **argv)
{
    static struct keeper keeper;
    sigset_t all;
    sigfillset(&all);
    keeper.under_site = argc == 3;
    if (argc != 2 && !keeper.under_site) {
        fputs("yakeeper: only yawatch starts this program\n", stderr);
        return EXIT_FAILURE;
    }
    keeper.command = (pid_t)strtol(argv[1], NULL, 10);
    keeper.notes_end = !keeper.under_site && fcntl(KEEPER_EXIT_NOTE, F_SETFD, FD_CLOEXEC) == 0;
    if (keeper.notes_end)
        dprintf(KEEPER_EXIT_NOTE, "pid %d\n", keeper.command);
    keeper.watched[SUPERVISOR] = (struct pollfd){KEEPER_SOCKET, POLLIN, 0};
    keeper.watched[SIGNALS] = (struct pollfd){signalfd(-1, &all, SFD_NONBLOCK), POLLIN, 0};
    for (int i = 0; i < KEEPER_STREAMS; i++)
        keeper.watched[STREAMS + i] = (struct pollfd){KEEPER_FIRST_STREAM + i, POLLIN, 0};
    /* Without a command it only guards debug registers, for --attach. */
    bool only_guards = keeper.command == 0;
    while (only_guards ? keeper.watched[SUPERVISOR].fd >= 0 : collect_children(&keeper)) {
        bool alone = keeper.watched[SUPERVISOR].fd < 0;
        poll(keeper.watched, alone ? STREAMS + KEEPER_STREAMS : STREAMS, -1);
        for (struct signalfd_siginfo signal; read(keeper.watched[SIGNALS].fd, &signal, sizeof signal) > 0;)
            keeper.received[signal.ssi_signo] = now();
        if (keeper.watched[SUPERVISOR].revents)
            on_message(&keeper);
        for (int i = 0; alone && i < KEEPER_STREAMS; i++)
            if (keeper.watched[STREAMS + i].revents)
                copy_stream(&keeper.watched[STREAMS + i], STDOUT_FILENO + i);
    }
    for (int i = 0; keeper.watched[SUPERVISOR].fd < 0 && i < KEEPER_STREAMS; i++)
        while (copy_stream(&keeper.watched[STREAMS + i], STDOUT_FILENO + i))
            continue;
    _exit(EXIT_SUCCESS);
}
