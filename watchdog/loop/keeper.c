#include "watchdog/loop/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/base/paths.h"
#include "src/record/verdict.h"
#include "watchdog/probe/trace/descriptors.h"

static bool send_message(int socket, enum keeper_subject subject, int value)
{
    struct keeper_message message = {subject, value};
    return send(socket, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof message;
}

G_GNUC_NORETURN static void become_command(const struct keeper_job *job,
                                           const struct signal_setup *signal_setup, int socket)
{
    send_message(socket, KEEPER_STARTED, getpid());
    dup2(job->job_ends[0], STDOUT_FILENO);
    dup2(job->job_ends[1], STDERR_FILENO);
    signal_setup_restore(signal_setup);
    execvpe(job->command[0], job->command, job->environment);
    int failure = errno;
    send_message(socket, KEEPER_START_FAILED, failure);
    _exit(failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

/* Only what is safe after a fork with threads. */
G_GNUC_NORETURN static void become_keeper(const char *path, char **environment, const struct keeper_job *job,
                                          const struct signal_setup *signal_setup, int socket)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t command = job ? fork() : 0;
    if (job && command == 0)
        become_command(job, signal_setup, socket);
    if (command < 0) {
        send_message(socket, KEEPER_START_FAILED, errno);
        _exit(EXIT_OWN_ERROR);
    }
    char digits[16] = {0};
    char *number = &digits[sizeof digits - 1];
    do
        *--number = (char)('0' + command % 10);
    while ((command /= 10) > 0);
    dup2(socket, KEEPER_SOCKET);
    int exit_note = job ? fcntl(job->exit_note, F_DUPFD_CLOEXEC, KEEPER_EXIT_NOTE + 1) : -1;
    int streams[KEEPER_STREAMS];
    for (int i = 0; i < KEEPER_STREAMS; i++)
        streams[i] =
            job ? fcntl(job->our_ends[i], F_DUPFD_CLOEXEC, KEEPER_FIRST_STREAM + KEEPER_STREAMS) : -1;
    for (int i = 0; i < KEEPER_STREAMS; i++)
        dup2(streams[i] >= 0 ? streams[i] : open("/dev/null", O_RDONLY), KEEPER_FIRST_STREAM + i);
    if (exit_note < 0)
        exit_note = fcntl(open("/dev/null", O_WRONLY | O_CLOEXEC), F_DUPFD_CLOEXEC, KEEPER_EXIT_NOTE + 1);
    dup2(exit_note, KEEPER_EXIT_NOTE);
    execve(path, (char *[]){"yakeeper", number, NULL}, environment);
    _exit(EXIT_OWN_ERROR);
}

static void await_command(struct keeper *keeper)
{
    while (!keeper->command && keeper->socket >= 0) {
        poll(&(struct pollfd){keeper->socket, POLLIN, 0}, 1, -1);
        keeper_read(keeper);
    }
}

bool keeper_start(struct keeper *keeper, const struct keeper_job *job,
                  const struct signal_setup *signal_setup, GError **error)
{
    *keeper = (struct keeper){.socket = -1};
    g_autofree char *path = paths_helper("yakeeper");
    g_autofree char *sweeper = paths_program("yawatch");
    g_auto(GStrv) environment =
        g_environ_setenv(job ? g_strdupv(job->environment) : g_get_environ(), KEEPER_SWEEPER, sweeper, TRUE);
    int ends[2];
    if (access(path, X_OK) != 0)
        return error_from_errno(error, "the installation is incomplete: %s", path);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(error, "cannot start the job");
    pid_t pid = fork();
    if (pid == 0)
        become_keeper(path, environment, job, signal_setup, ends[1]);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return error_from_errno(error, "cannot start the job");
    }
    *keeper = (struct keeper){.pid = pid, .socket = ends[0]};
    if (job)
        await_command(keeper);
    errno = keeper->start_errno;
    return !job || keeper->command || error_from_errno(error, "cannot start the job");
}

bool keeper_adopt(struct keeper *keeper, pid_t pid, GError **error)
{
    *keeper = (struct keeper){.pid = pid, .under_site = true, .socket = SITE_KEEPER_SOCKET};
    await_command(keeper);
    if (keeper->socket >= 0 || keeper->ended)
        return true;
    /* If it died before we were a subreaper, the job is no longer below us. */
    return error_set(error, "yakeeper has ended");
}

void keeper_note_reaping(const struct keeper *keeper, int status)
{
    if (keeper->under_site)
        send_message(SITE_TASK_SOCKET, KEEPER_REAPING, status);
}

static void note_end(struct keeper *keeper, int status)
{
    keeper->ended = true;
    keeper->wait_status = status;
}

void keeper_read(struct keeper *keeper)
{
    while (keeper->socket >= 0) {
        struct keeper_message message;
        ssize_t length = recv(keeper->socket, &message, sizeof message, MSG_DONTWAIT);
        if (length < 0 && errno == EAGAIN)
            return;
        if (length < 0 && errno == ECONNRESET)
            continue;
        if (length != sizeof message) {
            close(keeper->socket);
            keeper->socket = -1;
        } else if (message.subject == KEEPER_STARTED) {
            keeper->command = message.value;
        } else if (message.subject == KEEPER_START_FAILED) {
            keeper->start_errno = message.value;
        } else if (message.subject == KEEPER_STOPPED) {
            keeper->stopped_by = message.value;
        } else {
            note_end(keeper, message.value);
        }
    }
}

void keeper_on_status(struct keeper *keeper, pid_t pid, int status)
{
    if (WIFSTOPPED(status))
        return;
    if (pid == keeper->pid) {
        keeper->pid = 0;
        keeper->killed = status != 0;
    }
    if (pid == keeper->command && keeper->under_site)
        send_message(SITE_TASK_SOCKET, KEEPER_ENDED, status);
    if (pid == keeper->command && !keeper->ended)
        note_end(keeper, status);
}

pid_t keeper_ancestor(const struct keeper *keeper)
{
    return keeper->killed ? getpid() : keeper->pid;
}

bool keeper_tell(const struct keeper *keeper, enum keeper_subject subject, int value)
{
    enum {
        PATIENCE_MS = 1000
    };
    return keeper->socket >= 0 && poll(&(struct pollfd){keeper->socket, POLLOUT, 0}, 1, PATIENCE_MS) == 1 &&
           send_message(keeper->socket, subject, value);
}

void keeper_hand_link(const struct keeper *keeper, int fd)
{
    struct keeper_message message = {KEEPER_LINK, 0};
    /* With a link, the keeper ends the job when we die. A site's job must run on. */
    if (!keeper->under_site)
        descriptors_send(keeper->socket, &message, sizeof message, fd);
}

void keeper_forward(const struct keeper *keeper, int signal)
{
    if (!keeper->under_site && !keeper->ended && keeper->command &&
        !keeper_tell(keeper, KEEPER_FORWARD, signal))
        kill(keeper->command, signal);
}

void keeper_dismiss(struct keeper *keeper)
{
    if (keeper->pid > 0) {
        kill(keeper->pid, SIGKILL);
        waitpid(keeper->pid, NULL, 0);
    }
    if (keeper->socket >= 0)
        close(keeper->socket);
    keeper->pid = 0;
    keeper->socket = -1;
}
