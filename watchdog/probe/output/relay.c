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
#include "src/base/worker.h"
#include "watchdog/probe/output/refusal.h"
#include "watchdog/probe/output/write_all.h"

#define BUFFER_SIZE (128 * 1024)
#define LARGE_PIPE (1024 * 1024)
#define BLOCKED_AFTER_US (50 * MILLISECOND_US)
/* Some programs, such as mpirun, wait when a write is refused. So refusals alternate with spells in which
 * their output is taken and dropped, and which end early when none comes. */
#define REFUSE_MS 250
#define AWAIT_WRITER_MS 5
#define DROP_US (100 * MILLISECOND_US)

struct relay {
    int destination;
    int job_end;
    int our_end;
    int drain_request;
    bool terminal;
    struct source *source;
    struct worker *worker;
    GString *unwritten; /* the rest of a write that failed, to be tried again */
    struct refusal refusal;
    _Atomic int64_t writing_since_us;
    atomic_int error;
    atomic_bool lost_bytes;
    atomic_bool broken;
    atomic_int last_byte;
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

/* Returns how much was written. */
static size_t write_out(struct relay *relay, const char *bytes, size_t length)
{
    relay->writing_since_us = g_get_monotonic_time();
    size_t written = write_until_error(relay->destination, bytes, length);
    if (written < length && errno == EPIPE)
        relay->broken = true;
    else if (written < length && !relay->error)
        relay->error = errno;
    if (written > 0)
        relay->last_byte = (unsigned char)bytes[written - 1];
    relay->writing_since_us = 0;
    return written;
}

/* Returns whether all is written now. */
static bool retry(struct relay *relay)
{
    GString *unwritten = relay->unwritten;
    if (unwritten->len > 0)
        g_string_erase(unwritten, 0, (gssize)write_out(relay, unwritten->str, unwritten->len));
    if (unwritten->len == 0)
        refusal_end(&relay->refusal);
    return unwritten->len == 0;
}

static void pass_on(struct relay *relay, const char *bytes, size_t length)
{
    scanner_feed(relay->source, bytes, length, g_get_monotonic_time());
    if (!retry(relay)) {
        relay->lost_bytes = true;
        return;
    }
    size_t written = write_out(relay, bytes, length);
    if (!relay->terminal && !relay->broken)
        g_string_append_len(relay->unwritten, bytes + written, (gssize)(length - written));
}

static void refuse_a_while(struct relay *relay, struct pollfd *drain_request)
{
    refusal_fill(&relay->refusal);
    poll(drain_request, 1, REFUSE_MS);
    refusal_pause(&relay->refusal);
    retry(relay);
}

static void run(void *context)
{
    struct relay *relay = context;
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    struct pollfd events[] = {{relay->our_end, POLLIN, 0}, {relay->drain_request, POLLIN, 0}};
    bool enlarged = false;
    int64_t drop_until_us = 0;
    while (!relay->broken) {
        bool failing = relay->unwritten->len > 0;
        if (failing && !events[1].revents && g_get_monotonic_time() >= drop_until_us) {
            refuse_a_while(relay, &events[1]);
            drop_until_us = g_get_monotonic_time() + DROP_US;
        }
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
        else if (poll(events, G_N_ELEMENTS(events), failing ? AWAIT_WRITER_MS : -1) == 0)
            drop_until_us = 0;
    }
    if (!retry(relay))
        relay->lost_bytes = true;
    scanner_rewind(relay->source, g_get_monotonic_time());
    /* Closes our end but keeps its number, so that the job's next write fails as it would without us. */
    if (relay->broken)
        dup3(relay->drain_request, relay->our_end, O_CLOEXEC);
    kill(getpid(), SIGCHLD);
}

static bool open_ends(struct relay *relay, GError **error)
{
    relay->terminal = open_terminal(relay);
    int ends[2] = {relay->our_end, relay->job_end};
    bool opened = relay->terminal || pipe2(ends, O_CLOEXEC) == 0;
    relay->our_end = ends[0];
    relay->job_end = ends[1];
    return (opened && (relay->drain_request = eventfd(0, EFD_CLOEXEC)) >= 0) ||
           error_from_errno(error, "cannot make a pipe for the job's output");
}

struct relay *relay_open(int destination, struct source *source, GError **error)
{
    struct relay *relay = g_new(struct relay, 1);
    *relay = (struct relay){.destination = destination,
                            .job_end = -1,
                            .our_end = -1,
                            .drain_request = -1,
                            .source = source,
                            .worker = worker_new(),
                            .unwritten = g_string_new(NULL),
                            .last_byte = EOF};
    if (!open_ends(relay, error) || !worker_start(relay->worker, error)) {
        relay_free(relay);
        return NULL;
    }
    fcntl(relay->our_end, F_SETFL, O_NONBLOCK);
    relay->refusal = (struct refusal){.job_end = relay->job_end, .our_end = relay->our_end};
    relay_copy_window_size(relay);
    worker_push(relay->worker, run, relay);
    return relay;
}

void relay_on_job_start(struct relay *relay)
{
    /* A pipe's end is kept for refusals. */
    if (relay->terminal) {
        close(relay->job_end);
        relay->job_end = -1;
    }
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

int relay_error(const struct relay *relay)
{
    return relay->error;
}

bool relay_has_lost_bytes(const struct relay *relay)
{
    return relay->lost_bytes;
}

void relay_drain(struct relay *relay)
{
    eventfd_write(relay->drain_request, 1);
}

bool relay_has_finished(const struct relay *relay)
{
    return worker_is_idle(relay->worker);
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    relay_drain(relay);
    worker_free(relay->worker);
    g_string_free(relay->unwritten, TRUE);
    close(relay->job_end);
    close(relay->our_end);
    close(relay->drain_request);
    g_free(relay);
}
