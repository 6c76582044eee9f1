#include "watchdog/probe/trace/unwinder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/paths.h"
#include "watchdog/probe/trace/descriptors.h"

#define GIVE_UP_AFTER_US (60 * SECOND_US)
#define RESTART_PAUSE_US (200 * MILLISECOND_US)

struct unwinder {
    char *path;
    round_wait_fn *wait;
    void *context;
    pid_t pid;
    int socket;
    struct exchange *exchange;
    int64_t asked_us; /* 0 unless an answer is due */
    int64_t started_us;
};

struct unwinder *unwinder_new(round_wait_fn *wait, void *context)
{
    struct unwinder *unwinder = g_new(struct unwinder, 1);
    *unwinder = (struct unwinder){.path = paths_helper("yaunwind"), .wait = wait, .context = context};
    return unwinder;
}

static void stop(struct unwinder *unwinder)
{
    if (!unwinder->exchange)
        return;
    if (unwinder->pid > 0)
        kill(unwinder->pid, SIGKILL);
    close(unwinder->socket);
    munmap(unwinder->exchange, sizeof *unwinder->exchange);
    unwinder->pid = 0;
    unwinder->exchange = NULL;
    unwinder->asked_us = 0;
}

void unwinder_free(struct unwinder *unwinder)
{
    /* One that is stuck on a file system is left to whoever collects orphans. */
    pid_t idle = unwinder->asked_us ? 0 : unwinder->pid;
    stop(unwinder);
    if (idle > 0)
        waitpid(idle, NULL, 0);
    g_free(unwinder->path);
    g_free(unwinder);
}

void unwinder_on_exit(struct unwinder *unwinder, int pid)
{
    if (pid == unwinder->pid)
        unwinder->pid = 0;
}

/* It inherits our blocked signals, so those meant for the job do not end it. Unlike posix_spawn, this does
 * not wait for the exec, which reads a file. */
static pid_t spawn(const char *path, int socket, int memory)
{
    pid_t pid = fork();
    if (pid != 0)
        return MAX(pid, 0);
    dup2(socket, EXCHANGE_SOCKET);
    dup2(memory, EXCHANGE_MEMORY);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    execve(path, (char *[]){"yaunwind", NULL}, environ);
    _exit(127);
}

static void start(struct unwinder *unwinder)
{
    int64_t now_us = g_get_monotonic_time();
    int ends[2];
    if (now_us - unwinder->started_us < RESTART_PAUSE_US ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    unwinder->started_us = now_us;
    int memory = memfd_create("yaunwind", MFD_CLOEXEC);
    void *shared = ftruncate(memory, sizeof(struct exchange)) != 0
                       ? MAP_FAILED
                       : mmap(NULL, sizeof(struct exchange), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (shared == MAP_FAILED) {
        close(ends[0]);
    } else {
        unwinder->exchange = shared;
        unwinder->socket = ends[0];
        unwinder->pid = spawn(unwinder->path, ends[1], memory);
    }
    close(ends[1]);
    close(memory);
}

static bool await_answer(struct unwinder *unwinder, int64_t patience_us)
{
    int64_t deadline_us = g_get_monotonic_time() + patience_us;
    char answer;
    ssize_t length;
    while ((length = recv(unwinder->socket, &answer, 1, MSG_DONTWAIT)) < 0 && errno == EAGAIN)
        if (g_get_monotonic_time() >= deadline_us ||
            !unwinder->wait(unwinder->socket, deadline_us, unwinder->context))
            return false;
    unwinder->asked_us = 0;
    if (length != 1)
        stop(unwinder);
    return length == 1;
}

struct exchange *unwinder_prepare(struct unwinder *unwinder)
{
    if (unwinder->asked_us)
        await_answer(unwinder, 0);
    if (!unwinder->pid ||
        (unwinder->asked_us && g_get_monotonic_time() - unwinder->asked_us > GIVE_UP_AFTER_US))
        stop(unwinder);
    if (!unwinder->exchange)
        start(unwinder);
    return unwinder->pid && !unwinder->asked_us ? unwinder->exchange : NULL;
}

bool unwinder_ask(struct unwinder *unwinder, enum question question, int memory, int64_t patience_us)
{
    unwinder->exchange->question = question;
    unwinder->asked_us = g_get_monotonic_time();
    descriptors_send(unwinder->socket, "?", 1, memory);
    return await_answer(unwinder, patience_us);
}
