#include "src/queue/daemon/service.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/inheritance.h"
#include "src/base/text.h"
#include "src/queue/daemon/pidfile.h"
#include "src/queue/daemon/systemd.h"
#include "src/queue/requests/requests.h"

/* What a queue in the background tells its starter, unless it is an error's text. */
#define READY "\n"
#define SLOW_POLL_US (50 * MILLISECOND_US)

struct service {
    const struct home *home;
    int pidfile;
    int starter; /* a pipe to the process that waits for us to be ready, or -1 in the foreground */
    struct queue *queue;
    GMainLoop *loop;
};

static gboolean on_signal(int fd, G_GNUC_UNUSED GIOCondition condition, void *context)
{
    struct service *service = context;
    struct signalfd_siginfo signal;
    if (read(fd, &signal, sizeof signal) != sizeof signal)
        return G_SOURCE_CONTINUE;
    if (signal.ssi_signo == SIGCHLD)
        queue_collect_children(service->queue);
    else
        g_main_loop_quit(service->loop);
    return G_SOURCE_CONTINUE;
}

/* Once its state folder is removed, no client can reach or stop a queue, and another may take its place.
 * So it leaves without touching any file by name. */
static gboolean on_folder_change(int fd, G_GNUC_UNUSED GIOCondition condition, void *context)
{
    struct service *service = context;
    char events[4096];
    struct stat status;
    if (read(fd, events, sizeof events) > 0 && fstat(service->pidfile, &status) == 0 &&
        status.st_nlink == 0) {
        log_append(service->queue->log, "stopped, because " PIDFILE_NAME " was removed");
        _exit(0);
    }
    queue_leave_if_displaced(service->queue);
    return G_SOURCE_CONTINUE;
}

static int take_signals(void)
{
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void prepare_process(void)
{
    umask(077);
    /* Jobs get their own submitter's limits, and the first client's should not end the queue. */
    g_autoptr(json_t) unlimited =
        json_pack("{si si si si si}", "nofile", -1, "fsize", -1, "cpu", -1, "as", -1, "data", -1);
    inheritance_apply_limits(unlimited);
    /* hwloc's plugins find devices, which we have no use for, and make each fork dearer. */
    g_setenv("HWLOC_PLUGINS_PATH", "", TRUE);
}

static void announce_ready(struct service *service)
{
    G_GNUC_UNUSED int ignored = chdir("/");
    if (service->starter < 0) {
        systemd_announce_ready();
        return;
    }
    /* The starter's streams may be pipes, whose readers wait until we let go. */
    int nothing = open("/dev/null", O_RDWR);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    close(nothing);
    dprintf(service->starter, READY);
    close(service->starter);
}

/* poll(2) refuses more descriptors than the process may open, a limit that can be lowered from outside. GLib
 * would try again at once, for ever. */
static gint poll_within_limit(GPollFD *fds, guint count, gint timeout_ms)
{
    int ready = g_poll(fds, count, timeout_ms);
    if (ready >= 0 || errno != EINVAL)
        return ready;
    if (timeout_ms != 0)
        g_usleep(SLOW_POLL_US);
    ready = 0;
    for (unsigned i = 0; i < count; i++)
        ready += g_poll(&fds[i], 1, 0) > 0;
    return ready;
}

static void loop_until_stopped(struct service *service, int signals)
{
    g_autoptr(GMainLoop) loop = service->loop = g_main_loop_new(NULL, FALSE);
    g_autofree char *pidfile = home_file(service->home, PIDFILE_NAME);
    int changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify_add_watch(changes, service->home->path, IN_MOVE_SELF);
    if (inotify_add_watch(changes, pidfile, IN_ATTRIB) >= 0)
        g_unix_fd_add(changes, G_IO_IN, on_folder_change, service);
    g_unix_fd_add(signals, G_IO_IN, on_signal, service);
    g_main_context_set_poll_func(NULL, poll_within_limit);
    announce_ready(service);
    g_main_loop_run(loop);
    if (service->starter < 0)
        systemd_announce_stopping();
}

/* The lock is ours. */
static bool serve(struct service *service, GError **error)
{
    int signals = take_signals();
    if (signals < 0)
        return error_from_errno(error, "cannot take signals");
    prepare_process();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    service->queue = queue_open(service->home, requests_answer, service->starter < 0, warnings, error);
    for (unsigned i = 0; i < warnings->len; i++)
        text_complain("yaqueued", "%s", (char *)warnings->pdata[i]);
    if (service->queue) {
        loop_until_stopped(service, signals);
        log_write(service->queue->log, "stopped; %u running jobs go on", service->queue->runs->len);
        queue_close(service->queue);
    }
    pidfile_release(service->pidfile);
    return service->queue != NULL;
}

bool service_run(const struct home *home, bool replace, GError **error)
{
    struct service service = {home, pidfile_open(home, error), .starter = -1};
    while (service.pidfile >= 0) {
        g_autoptr(GError) failure = NULL;
        if (pidfile_claim(service.pidfile, &failure))
            return serve(&service, error);
        if (failure->code != EAGAIN)
            return error_set(error, "%s: %s", home->path, failure->message);
        if (!replace)
            return error_set(error, "a queue is already running in %s; --replace takes over from it",
                             home->path);
        if (!pidfile_stop_holder(service.pidfile, error))
            break;
    }
    return false;
}

static void serve_in_background(const struct home *home, int starter)
{
    g_autoptr(GError) error = NULL;
    struct service service = {home, pidfile_open(home, &error), .starter = starter};
    if (service.pidfile >= 0 && !pidfile_claim(service.pidfile, &error) && error->code == EAGAIN)
        dprintf(starter, READY);
    else if (error || !serve(&service, &error))
        dprintf(starter, "%s", error->message);
}

bool service_start(const struct home *home, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno(error, "cannot start a process");
    pid_t child = child_fork(&(struct child_options){.own_session = true, .keeps_descriptors = true}, error);
    if (child < 0)
        return false;
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0) {
        serve_in_background(home, ends[1]);
        return true;
    }
    char word[PIPE_BUF + 1] = "";
    ssize_t size = TEMP_FAILURE_RETRY(read(ends[0], word, PIPE_BUF));
    close(ends[0]);
    errno = EAGAIN;
    if (size <= 0)
        return error_from_errno(error, "the queue died while it started");
    return strcmp(word, READY) == 0 || error_set(error, "%s", word);
}

bool service_stop(const struct home *home, GError **error)
{
    int pidfile = pidfile_open(home, error);
    if (pidfile < 0)
        return false;
    bool stopped = pidfile_stop_holder(pidfile, error);
    close(pidfile);
    return stopped;
}
