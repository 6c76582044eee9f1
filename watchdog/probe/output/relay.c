#include "watchdog/probe/output/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "watchdog/probe/output/write_all.h"

#define BUFFER_SIZE (128 * 1024)
#define LARGE_PIPE (1024 * 1024)
#define BLOCKED_AFTER_US (50 * MILLISECOND_US)

struct relay {
    int destination;
    int job_end;
    int our_end;
    int drain_request;
    bool terminal;
    struct source *source;
    GThread *thread;
    _Atomic int64_t writing_since_us;
    atomic_int error;
    atomic_bool broken;
    atomic_int last_byte;
    atomic_bool finished;
};

static bool open_terminal(struct relay *relay)
{
    struct termios modes;
    if (tcgetattr(relay->destination, &modes) != 0)
        return false;
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    int slave =
        master >= 0 && unlockpt(master) == 0 ? open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (slave < 0) {
        close(master);
        return false;
    }
    /* The real terminal does the translating. */
    modes.c_oflag &= ~(tcflag_t)OPOST;
    tcsetattr(slave, TCSANOW, &modes);
    relay->our_end = master;
    relay->job_end = slave;
    return true;
}

struct relay *relay_open(int destination, struct source *source, GError **error)
{
    struct relay *relay = g_new0(struct relay, 1);
    relay->destination = destination;
    relay->source = source;
    relay->last_byte = EOF;
    relay->terminal = open_terminal(relay);
    int ends[2] = {relay->our_end, relay->job_end};
    if ((!relay->terminal && pipe2(ends, O_CLOEXEC) != 0) ||
        (relay->drain_request = eventfd(0, EFD_CLOEXEC)) < 0) {
        error_from_errno(error, "cannot make a pipe for the job's output");
        g_free(relay);
        return NULL;
    }
    relay->our_end = ends[0];
    relay->job_end = ends[1];
    fcntl(relay->our_end, F_SETFL, O_NONBLOCK);
    relay_copy_window_size(relay);
    return relay;
}

int relay_job_end(const struct relay *relay)
{
    return relay->job_end;
}

int relay_our_end(const struct relay *relay)
{
    return relay->our_end;
}

void relay_copy_window_size(const struct relay *relay)
{
    struct winsize size;
    if (relay->terminal && ioctl(relay->destination, TIOCGWINSZ, &size) == 0)
        ioctl(relay->our_end, TIOCSWINSZ, &size);
}

static void pass_on(struct relay *relay, const char *bytes, size_t length)
{
    int64_t now_us = g_get_monotonic_time();
    scanner_feed(relay->source, bytes, length, now_us);
    relay->writing_since_us = now_us;
    if (write_all(relay->destination, bytes, length))
        relay->last_byte = (unsigned char)bytes[length - 1];
    else if (errno == EPIPE)
        relay->broken = true;
    else
        relay->error = errno;
    relay->writing_since_us = 0;
}

static void *run(void *context)
{
    struct relay *relay = context;
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    struct pollfd events[] = {{relay->our_end, POLLIN, 0}, {relay->drain_request, POLLIN, 0}};
    bool enlarged = false;
    while (!relay->broken) {
        ssize_t length = read(relay->our_end, buffer, BUFFER_SIZE);
        /* Large pipes count against a limit for the user, so only a job that pours gets one. */
        if (length >= BUFFER_SIZE / 4 && !enlarged) {
            fcntl(relay->our_end, F_SETPIPE_SZ, LARGE_PIPE);
            enlarged = true;
        }
        if (length > 0)
            pass_on(relay, buffer, (size_t)length);
        else if (length == 0 || errno != EAGAIN || events[1].revents)
            break;
        else
            poll(events, G_N_ELEMENTS(events), -1);
    }
    scanner_rewind(relay->source, g_get_monotonic_time());
    /* Closes our end but keeps its number, so that the job's next write fails as it would without us. */
    if (relay->broken)
        dup3(relay->drain_request, relay->our_end, O_CLOEXEC);
    relay->finished = true;
    kill(getpid(), SIGCHLD);
    return NULL;
}

void relay_start(struct relay *relay)
{
    close(relay->job_end);
    relay->job_end = -1;
    relay->thread = g_thread_new("relay", run, relay);
}

bool relay_is_blocked(const struct relay *relay, int64_t now_us)
{
    int64_t since_us = relay->writing_since_us;
    return since_us != 0 && now_us - since_us > BLOCKED_AFTER_US;
}

bool relay_is_broken(const struct relay *relay)
{
    return relay->broken;
}

void relay_update_mid_line(struct relay *relay, bool *mid_line)
{
    int last_byte = atomic_exchange(&relay->last_byte, EOF);
    if (last_byte != EOF)
        *mid_line = last_byte != '\n';
}

int relay_take_error(struct relay *relay)
{
    return atomic_exchange(&relay->error, 0);
}

void relay_drain(struct relay *relay)
{
    eventfd_write(relay->drain_request, 1);
}

bool relay_has_finished(const struct relay *relay)
{
    return relay->finished || !relay->thread;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    if (relay->thread)
        g_thread_join(relay->thread);
    close(relay->job_end);
    close(relay->our_end);
    close(relay->drain_request);
    g_free(relay);
}
