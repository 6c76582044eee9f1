#include "watchdog/spank/task.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <slurm/spank.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "watchdog/loop/keeper_protocol.h"
#include "watchdog/spank/forwarding.h"
#include "watchdog/spank/inherited.h"

/* How long the supervisor may outlast the job: to write its report, or also to end the rest of the job. */
#define REPORT_PATIENCE_S 15
#define REAPING_PATIENCE_S 120
#define MOST_LOGGED_LINES 200
#define UNKNOWN (-1)

enum {
    SIGNALS,
    MESSAGES,
    LOG,
    WATCHED_COUNT
};

struct task {
    pid_t job;
    pid_t supervisor; /* 0 once it has ended */
    int job_status;
    int reaped_with; /* the exit status that the supervisor has given the job */
    struct forwarding forwarding;
    struct pollfd watched[WATCHED_COUNT];
    char line[512];
    size_t line_length;
    int logged_lines;
};

static time_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec;
}

static void add_to_log(struct task *task, char byte)
{
    if (byte != '\n') {
        if (task->line_length < sizeof task->line)
            task->line[task->line_length++] = (char)((unsigned char)byte < ' ' ? ' ' : byte);
        return;
    }
    if (task->logged_lines++ < MOST_LOGGED_LINES)
        slurm_info("%.*s", (int)task->line_length, task->line);
    task->line_length = 0;
}

static void copy_log(struct task *task)
{
    static char bytes[65536];
    ssize_t length = read(task->watched[LOG].fd, bytes, sizeof bytes);
    if (length == 0)
        task->watched[LOG].fd = -1;
    for (ssize_t i = 0; i < length; i++)
        add_to_log(task, bytes[i]);
}

static void read_messages(struct task *task)
{
    struct keeper_message message;
    ssize_t length;
    while ((length = recv(task->watched[MESSAGES].fd, &message, sizeof message, MSG_DONTWAIT)) > 0) {
        if (message.subject == KEEPER_ENDED)
            task->job_status = message.value;
        if (message.subject == KEEPER_REAPING)
            task->reaped_with = message.value;
    }
    if (length == 0)
        task->watched[MESSAGES].fd = -1;
}

static void collect_children(struct task *task)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == task->job && task->job_status == UNKNOWN)
            task->job_status = status;
        if (pid != task->supervisor)
            continue;
        task->supervisor = 0;
        copy_log(task);
        if (WIFSIGNALED(status))
            slurm_info("yawatch: the job is not watched: yawatch died of signal %d", WTERMSIG(status));
        else if (status != 0)
            slurm_info("yawatch: the job is not watched: yawatch exited with %d", WEXITSTATUS(status));
    }
}

static void serve(struct task *task, int patience_ms)
{
    poll(task->watched, WATCHED_COUNT, patience_ms);
    struct signalfd_siginfo signal = {0};
    bool is_signalled = read(task->watched[SIGNALS].fd, &signal, sizeof signal) > 0;
    collect_children(task);
    read_messages(task);
    copy_log(task);
    if (task->job_status != UNKNOWN)
        return;
    if (is_signalled && signal.ssi_signo != SIGCHLD)
        forwarding_pass_on(&task->forwarding, (int)signal.ssi_signo);
    /* The keeper has died, and then the supervisor just as it collected the job. */
    if (!task->supervisor && task->watched[MESSAGES].fd < 0 && kill(task->job, 0) != 0)
        task->job_status = W_EXITCODE(EXIT_FAILURE, 0);
}

static _Noreturn void end_with(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, WTERMSIG(status));
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        kill(getpid(), WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

_Noreturn void task_run(pid_t job, pid_t supervisor, int socket, int log)
{
    /* We keep slurmstepd's memory and its log, so the user must not get at us. Nor do we dump core. */
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_NAME, "yatask");
    inherited_close((int[]){socket, log}, 2, true);
    fcntl(log, F_SETFL, O_NONBLOCK);
    sigset_t all;
    sigfillset(&all);
    struct task task = {.job = job,
                        .supervisor = supervisor,
                        .job_status = UNKNOWN,
                        .reaped_with = UNKNOWN,
                        .forwarding = forwarding_start(job),
                        .watched = {[SIGNALS] = {signalfd(-1, &all, SFD_NONBLOCK), POLLIN, 0},
                                    [MESSAGES] = {socket, POLLIN, 0},
                                    [LOG] = {log, POLLIN, 0}}};
    while (task.job_status == UNKNOWN)
        serve(&task, -1);
    time_t deadline = now() + (task.reaped_with == UNKNOWN ? REPORT_PATIENCE_S : REAPING_PATIENCE_S);
    while (task.supervisor && now() < deadline)
        serve(&task, 1000);
    if (task.supervisor) {
        slurm_info("yawatch: gave up waiting for yawatch to end");
        kill(task.supervisor, SIGKILL);
    }
    forwarding_end(&task.forwarding);
    end_with(task.reaped_with == UNKNOWN ? task.job_status : W_EXITCODE(task.reaped_with, 0));
}
