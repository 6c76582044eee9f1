#include "src/queue/client/client.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/command.h"
#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/paths.h"
#include "src/queue/client/cli.h"
#include "src/queue/protocol/environment.h"
#include "src/queue/protocol/home.h"
#include "src/queue/protocol/wire.h"

#define PATIENCE_SECONDS 60
#define LONGEST_PAUSE_US (200 * MILLISECOND_US)
#define DAEMON_PREFIX "yaqueued: "

enum exchange {
    EXCHANGE_ANSWERED,
    EXCHANGE_NO_QUEUE,
    EXCHANGE_CUT_OFF,
    EXCHANGE_FAILED,
};

static bool start_queue(GError **error)
{
    g_autofree char *program = paths_program("yaqueued");
    g_auto(GStrv) environment = environment_outside_job(g_get_environ());
    struct command_end end;
    if (!command_run((const char *const[]){program, NULL}, environment, 0, &end, error))
        return false;
    g_free(end.output);
    g_autofree char *said = end.complaint;
    int status = end.wait_status;
    if (status == 0)
        fputs(said, stderr);
    if (status == 0 || WIFSIGNALED(status) || WEXITSTATUS(status) == EXIT_TRY_AGAIN)
        return true;
    const char *cause = g_strrstr(g_strchomp(said), DAEMON_PREFIX);
    return error_set(error, "cannot start the queue: %s", cause ? cause + strlen(DAEMON_PREFIX) : said);
}

static bool send_all(int fd, const GString *line)
{
    for (size_t sent = 0; sent < line->len;) {
        ssize_t size = TEMP_FAILURE_RETRY(send(fd, line->str + sent, line->len - sent, MSG_NOSIGNAL));
        if (size < 0)
            return false;
        sent += (size_t)size;
    }
    return true;
}

static bool receive_line(int fd, GString *line)
{
    char chunk[65536];
    while (line->len == 0 || line->str[line->len - 1] != '\n') {
        errno = 0;
        ssize_t size = TEMP_FAILURE_RETRY(recv(fd, chunk, sizeof chunk, 0));
        if (size <= 0)
            return false;
        g_string_append_len(line, chunk, size);
    }
    return true;
}

static enum exchange send_and_receive(const struct home *home, int fd, const GString *request, GString *reply,
                                      GError **error)
{
    struct sockaddr_un address = home_socket_address(home);
    if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) != 0) {
        if (errno == ENOENT || errno == ECONNREFUSED)
            return EXCHANGE_NO_QUEUE;
        if (errno == ECONNRESET)
            return EXCHANGE_CUT_OFF;
        error_from_errno(error, "cannot reach the queue in %s", home->path);
        return EXCHANGE_FAILED;
    }
    if (!home_trusts_peer(fd)) {
        error_set(error, "the queue in %s is run by another user", home->path);
        return EXCHANGE_FAILED;
    }
    if (send_all(fd, request) && receive_line(fd, reply))
        return EXCHANGE_ANSWERED;
    if (errno != EAGAIN)
        return EXCHANGE_CUT_OFF;
    error_set(error, "the queue in %s has not answered for a minute, and may yet act on this request",
              home->path);
    return EXCHANGE_FAILED;
}

static enum exchange exchange(const GString *request, bool patient, GString *reply, GError **error)
{
    g_autoptr(Home) home = home_open(error);
    if (!home)
        return EXCHANGE_FAILED;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        error_from_errno(error, "cannot make a socket");
        return EXCHANGE_FAILED;
    }
    struct timeval limit = {.tv_sec = patient ? 0 : PATIENCE_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    g_string_truncate(reply, 0);
    enum exchange result = send_and_receive(home, fd, request, reply, error);
    close(fd);
    return result;
}

static bool persist(const GString *request, bool patient, GString *reply, GError **error)
{
    int64_t give_up_us = g_get_monotonic_time() + PATIENCE_SECONDS * SECOND_US;
    for (int64_t pause_us = 0;; pause_us = MIN(2 * pause_us + MILLISECOND_US, LONGEST_PAUSE_US)) {
        enum exchange result = exchange(request, patient, reply, error);
        if (result == EXCHANGE_ANSWERED || result == EXCHANGE_FAILED)
            return result == EXCHANGE_ANSWERED;
        if (patient && result == EXCHANGE_CUT_OFF)
            give_up_us = g_get_monotonic_time() + PATIENCE_SECONDS * SECOND_US;
        if (g_get_monotonic_time() > give_up_us)
            return error_set(error,
                             result == EXCHANGE_CUT_OFF
                                 ? "the queue keeps dying before it answers"
                                 : "the queue does not come up; is its folder in use on another host?");
        g_usleep((gulong)pause_us);
        if (result == EXCHANGE_NO_QUEUE && !start_queue(error))
            return false;
    }
}

json_t *client_ask(const char *ask, json_t *request, GError **error)
{
    /* Beginning with the time, tokens are stored side by side. */
    g_autofree char *token =
        g_strdup_printf("%" PRIx64 "-%08x%08x", g_get_real_time(), g_random_int(), g_random_int());
    json_object_set_new(request, "protocol", json_integer(WIRE_PROTOCOL));
    json_object_set_new(request, "ask", json_string(ask));
    json_object_set_new(request, "token", json_string(token));
    g_autoptr(GString) line = wire_line(request);
    g_autoptr(GString) answer = g_string_new(NULL);
    if (line->len > WIRE_LARGEST_REQUEST) {
        error_set(error, "the request is larger than 16 MiB");
        return NULL;
    }
    if (!persist(line, strcmp(ask, "wait") == 0, answer, error))
        return NULL;
    g_autoptr(json_t) reply = json_loadb(answer->str, answer->len, 0, NULL);
    const char *refusal = reply ? json_get_text(reply, "error") : "the queue's reply is not JSON";
    if (refusal)
        error_set(error, "%s", refusal);
    return refusal ? NULL : g_steal_pointer(&reply);
}

json_t *client_ask_pages(const char *ask, json_t *request, client_page_fn *on_page, void *context,
                         GError **error)
{
    g_autoptr(json_t) complaints = json_array();
    int64_t after = 0;
    do {
        json_object_set_new(request, "after", json_integer(after));
        g_autoptr(json_t) reply = client_ask(ask, request, error);
        if (!reply)
            return NULL;
        on_page(reply, context);
        json_array_extend(complaints, json_object_get(reply, "complaints"));
        after = wire_integer(reply, "after");
    } while (after);
    return json_pack("{sO}", "complaints", complaints);
}

struct visitor {
    client_job_fn *on_job;
    void *context;
};

static void visit_page(const json_t *reply, void *context)
{
    const struct visitor *visitor = context;
    const json_t *jobs = json_object_get(reply, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++)
        visitor->on_job(json_array_get(jobs, i), visitor->context);
}

json_t *client_list_jobs(json_t *selection, client_job_fn *on_job, void *context, GError **error)
{
    return client_ask_pages("list", selection, visit_page, &(struct visitor){on_job, context}, error);
}
