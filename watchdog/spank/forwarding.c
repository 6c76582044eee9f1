#include "watchdog/spank/forwarding.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "watchdog/spank/inherited.h"

/* Slurm signals a step's processes one after another. */
#define TWIN_PATIENCE_NS 200000000L
#define ANSWER_PATIENCE_MS 5000

/* It answers a signal's number with the same if that has come, and with -1 otherwise. */
static _Noreturn void listen_for_signals(int socket, pid_t job)
{
    inherited_close(&socket, 1, false);
    for (int signal; recv(socket, &signal, sizeof signal, 0) == sizeof signal;) {
        sigset_t twin;
        sigemptyset(&twin);
        sigaddset(&twin, signal);
        signal = sigtimedwait(&twin, NULL, &(struct timespec){.tv_nsec = TWIN_PATIENCE_NS});
        send(socket, &signal, sizeof signal, MSG_NOSIGNAL);
    }
    killpg(job, SIGKILL);
    _exit(EXIT_SUCCESS);
}

static struct listener start_listener(pid_t job)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return (struct listener){-1, -1};
    pid_t pid = fork();
    if (pid == 0)
        listen_for_signals(ends[1], job);
    close(ends[1]);
    return (struct listener){pid, ends[0]};
}

struct forwarding forwarding_start(pid_t job)
{
    struct forwarding forwarding = {job, start_listener(job), start_listener(job)};
    if (forwarding.outside.pid > 0)
        setpgid(forwarding.outside.pid, forwarding.outside.pid);
    return forwarding;
}

static bool has_heard(struct listener listener, int signal)
{
    int answer;
    while (recv(listener.socket, &answer, sizeof answer, MSG_DONTWAIT) > 0)
        continue;
    return send(listener.socket, &signal, sizeof signal, MSG_NOSIGNAL | MSG_DONTWAIT) > 0 &&
           poll(&(struct pollfd){listener.socket, POLLIN, 0}, 1, ANSWER_PATIENCE_MS) == 1 &&
           recv(listener.socket, &answer, sizeof answer, 0) == sizeof answer && answer == signal;
}

void forwarding_pass_on(const struct forwarding *forwarding, int signal)
{
    bool to_group = has_heard(forwarding->in_group, signal);
    if (!to_group)
        kill(forwarding->job, signal);
    else if (!has_heard(forwarding->outside, signal))
        killpg(forwarding->job, signal);
}

static void end_listener(struct listener listener)
{
    /* One that someone else has killed was collected, and its pid is no longer ours. */
    if (listener.pid > 0 && waitpid(listener.pid, NULL, WNOHANG) == 0) {
        kill(listener.pid, SIGKILL);
        waitpid(listener.pid, NULL, 0);
    }
}

void forwarding_end(const struct forwarding *forwarding)
{
    end_listener(forwarding->in_group);
    end_listener(forwarding->outside);
}
