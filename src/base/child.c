#include "src/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/base/inheritance.h"

#define STREAM_COUNT 3
#define STATUS_NOT_RUN 127

/* Through copies, since one stream may be given as another's source. */
static void take_streams(const int *streams)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int copies[STREAM_COUNT];
    for (int i = 0; i < STREAM_COUNT; i++)
        copies[i] =
            fcntl(streams[i] == CHILD_NO_STREAM ? nothing : streams[i], F_DUPFD_CLOEXEC, STREAM_COUNT);
    for (int i = 0; i < STREAM_COUNT; i++)
        dup2(copies[i] >= 0 ? copies[i] : streams[i], i);
}

pid_t child_fork(const struct child_options *options, GError **error)
{
    static const struct child_options plain;
    options = options ? options : &plain;
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0)
        error_from_errno(error, "cannot start a process");
    if (child != 0)
        return child;
    if (options->dies_with_parent && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(STATUS_NOT_RUN);
    if (options->name)
        prctl(PR_SET_NAME, options->name);
    if (options->own_session)
        setsid();
    if (options->streams)
        take_streams(options->streams);
    if (!options->keeps_descriptors)
        inheritance_reset();
    return 0;
}

pid_t child_spawn(const char *const *argv, const struct child_options *options, GError **error)
{
    pid_t child = child_fork(options, error);
    if (child != 0)
        return child;
    execvp(argv[0], (char *const *)argv);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", argv[0], g_strerror(errno));
    _exit(STATUS_NOT_RUN);
}

int child_input(const char *text, GError **error)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd >= 0 && dprintf(fd, "%s", text) >= 0 && lseek(fd, 0, SEEK_SET) == 0)
        return fd;
    error_from_errno(error, "cannot pass a process its input");
    if (fd >= 0)
        close(fd);
    return -1;
}

void child_kill(pid_t child)
{
    if (waitpid(child, NULL, WNOHANG) == 0)
        kill(child, SIGKILL);
}
