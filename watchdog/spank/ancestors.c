#include "watchdog/spank/ancestors.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "watchdog/loop/keeper_protocol.h"
#include "watchdog/spank/inherited.h"
#include "watchdog/spank/task.h"

/* Each pair has the upper process's end first. */
enum channel {
    TASK_HEARS,
    TO_TASK,
    SUPERVISOR_HEARS,
    TO_SUPERVISOR,
    LOG_READER,
    LOG_WRITER,
    NOTHING,
    CHANNEL_COUNT,
};

static bool open_channels(int *fds)
{
    for (int i = 0; i < CHANNEL_COUNT; i++)
        fds[i] = -1;
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, &fds[TASK_HEARS]) == 0 &&
           socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, &fds[SUPERVISOR_HEARS]) == 0 &&
           pipe2(&fds[LOG_READER], O_CLOEXEC) == 0 &&
           (fds[NOTHING] = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0;
}

static void tell(int socket, enum keeper_subject subject, int value)
{
    send(socket, &(struct keeper_message){subject, value}, sizeof(struct keeper_message), MSG_NOSIGNAL);
}

static pid_t fork_or_exit(const int *fds)
{
    pid_t pid = fork();
    if (pid < 0) {
        tell(fds[TO_TASK], KEEPER_START_FAILED, errno);
        _exit(EXIT_FAILURE);
    }
    return pid;
}

static _Noreturn void execute(const char *path, char *const *argv, char *const *environment)
{
    execve(path, argv, environment);
    dprintf(STDERR_FILENO, "yawatch: cannot run %s: %s\n", path, strerror(errno));
    _exit(EXIT_FAILURE);
}

static _Noreturn void become_supervisor(const struct ancestors_plan *plan, const int *fds, pid_t keeper)
{
    const int wanted[] = {[STDIN_FILENO] = fds[NOTHING],     [STDOUT_FILENO] = fds[NOTHING],
                          [STDERR_FILENO] = fds[LOG_WRITER], [SITE_KEEPER_SOCKET] = fds[SUPERVISOR_HEARS],
                          [SITE_JOB_STDERR] = STDERR_FILENO, [SITE_TASK_SOCKET] = fds[TO_TASK]};
    char pid[16];
    snprintf(pid, sizeof pid, "%d", keeper);
    inherited_replace(wanted, sizeof wanted / sizeof *wanted);
    execute(plan->supervisor, (char *[]){"yawatch", "--site", pid, plan->marker, plan->script, NULL},
            plan->supervisor_environment);
}

static _Noreturn void become_keeper(const struct ancestors_plan *plan, const int *fds, pid_t job)
{
    const int wanted[] = {[KEEPER_SOCKET] = fds[TO_SUPERVISOR],     [STDOUT_FILENO] = fds[NOTHING],
                          [STDERR_FILENO] = fds[LOG_WRITER],        [KEEPER_FIRST_STREAM] = fds[NOTHING],
                          [KEEPER_FIRST_STREAM + 1] = fds[NOTHING], [SITE_TASK_SOCKET] = fds[TO_TASK]};
    char pid[16];
    snprintf(pid, sizeof pid, "%d", job);
    inherited_replace(wanted, sizeof wanted / sizeof *wanted);
    execute(plan->keeper, (char *[]){"yakeeper", pid, "site", NULL}, plan->keeper_environment);
}

/* Returns in the job alone. */
static void descend(const struct ancestors_plan *plan, const int *fds)
{
    /* Out of the group that Slurm signals for the job. */
    setpgid(0, 0);
    pid_t keeper = fork_or_exit(fds);
    if (keeper > 0)
        become_supervisor(plan, fds, keeper);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t job = fork_or_exit(fds);
    if (job > 0)
        become_keeper(plan, fds, job);
    /* A batch script leads its group, and may rely on that, as in kill -- -$$. */
    setpgid(0, 0);
    tell(fds[TO_SUPERVISOR], KEEPER_STARTED, getpid());
    tell(fds[TO_TASK], KEEPER_STARTED, getpid());
}

/* Returns only if there is no job below us, with the cause. */
static int become_task(int *fds, pid_t supervisor)
{
    struct keeper_message message = {KEEPER_START_FAILED, ECHILD};
    close(fds[TO_TASK]);
    fds[TO_TASK] = -1;
    recv(fds[TASK_HEARS], &message, sizeof message, 0);
    if (message.subject == KEEPER_STARTED)
        task_run(message.value, supervisor, fds[TASK_HEARS], fds[LOG_READER]);
    kill(supervisor, SIGKILL);
    waitpid(supervisor, NULL, 0);
    return message.value;
}

bool ancestors_insert(const struct ancestors_plan *plan)
{
    int fds[CHANNEL_COUNT];
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t supervisor = open_channels(fds) ? fork() : -1;
    int failure = supervisor > 0 ? become_task(fds, supervisor) : errno;
    if (supervisor == 0)
        descend(plan, fds);
    for (int i = 0; i < CHANNEL_COUNT; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    return supervisor == 0;
}
