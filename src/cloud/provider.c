#include "src/cloud/provider.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/record/json.h"

#define LARGEST_COMPLAINT (64 * 1024)

struct stream {
    int fd;
    unsigned source;
    GString *text;
};

struct provider_call {
    struct action action;
    char **secrets;
    struct stream output, complaint;
    unsigned timer;
    int64_t term_us; /* when the program is told to stop, on the monotonic clock */
    char *start_failure;
    provider_done_fn *done;
    void *context;
};

static const char *operation_of(const struct action *action)
{
    return action->kind == ACTION_LIST ? "list" : action->kind == ACTION_CREATE ? "create" : "delete";
}

static void close_stream(struct stream *stream)
{
    g_clear_handle_id(&stream->source, g_source_remove);
    if (stream->fd >= 0)
        close(stream->fd);
    g_string_free(stream->text, TRUE);
}

void provider_abandon(struct provider_call *call)
{
    g_clear_handle_id(&call->timer, g_source_remove);
    close_stream(&call->output);
    close_stream(&call->complaint);
    g_strfreev(call->secrets);
    g_free(call->start_failure);
    g_free(call);
}

/* False at its end. Past LIMIT, text is dropped. */
static bool read_some(struct stream *stream, size_t limit)
{
    char bytes[64 * 1024];
    ssize_t size = read(stream->fd, bytes, sizeof bytes);
    if (size > 0 && stream->text->len <= limit)
        g_string_append_len(stream->text, bytes, size);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

static char *explain_silence(struct provider_call *call)
{
    if (g_get_monotonic_time() >= call->term_us)
        return g_strdup("the provider did not answer within call_time");
    read_some(&call->complaint, LARGEST_COMPLAINT);
    const char *complaint = g_strchomp(call->complaint.text->str);
    const char *last_break = strrchr(complaint, '\n');
    return g_strconcat("the provider gave no answer", *complaint ? ": " : "",
                       last_break ? last_break + 1 : complaint, NULL);
}

static gboolean finish(void *context)
{
    struct provider_call *call = context;
    const GString *output = call->output.text;
    struct reply reply = {0};
    if (call->start_failure) {
        reply_set_unknown(&reply, call->start_failure, call->secrets);
        reply.outcome = REPLY_REFUSED;
    } else if (output->len > PROVIDER_LARGEST_REPLY) {
        reply_set_unknown(&reply, "the reply is larger than 4 MiB", NULL);
    } else if (output->len == 0) {
        g_autofree char *why = explain_silence(call);
        reply_set_unknown(&reply, why, call->secrets);
    } else {
        reply_parse(&reply, operation_of(&call->action), output->str, output->len, call->secrets);
    }
    struct provider_call ended = *call;
    provider_abandon(call);
    ended.done(&ended.action, &reply, ended.context);
    reply_clear(&reply);
    return G_SOURCE_REMOVE;
}

static gboolean on_output(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *context)
{
    struct provider_call *call = context;
    bool more =
        read_some(&call->output, PROVIDER_LARGEST_REPLY) && call->output.text->len <= PROVIDER_LARGEST_REPLY;
    return more ? G_SOURCE_CONTINUE : finish(call);
}

static gboolean on_complaint(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *context)
{
    struct stream *stream = context;
    if (read_some(stream, LARGEST_COMPLAINT))
        return G_SOURCE_CONTINUE;
    stream->source = 0;
    return G_SOURCE_REMOVE;
}

static json_t *make_request(const struct cloud_config *config, const struct fleet *fleet,
                            const struct action *action, const char *ssh_key)
{
    g_autofree char *label = fleet_label(fleet, action->cloud);
    const struct rented_node *node = fleet_find(fleet, action->node);
    json_t *request = json_pack("{si ss ss sO}", "format", PROVIDER_FORMAT, "operation", operation_of(action),
                                "label", label, "settings", config->settings);
    if (action->kind == ACTION_LIST) {
        json_object_set_new(request, "want_offer",
                            json_boolean(fleet_cloud(fleet, action->cloud)->offer.cores == 0));
    } else if (action->kind == ACTION_CREATE) {
        json_object_set_new(request, "name", json_text(action->node));
        json_object_set_new(request, "user", json_text(config->user ? config->user : "root"));
        json_object_set_new(request, "ssh_key", json_text(ssh_key));
    } else {
        json_object_set_new(request, "id", json_text(node ? node->id : NULL));
    }
    return request;
}

static bool spawn_with_pipes(struct provider_call *call, const char *const *argv, int input, GError **error)
{
    int output[2] = {-1, -1};
    int complaint[2] = {-1, -1};
    bool started = (pipe2(output, O_CLOEXEC) == 0 && pipe2(complaint, O_CLOEXEC) == 0) ||
                   error_from_errno(error, "cannot start the provider");
    struct child_options options = {.streams = CHILD_STREAMS(input, output[1], complaint[1])};
    started = started && child_spawn(argv, &options, error) > 0;
    close(output[1]);
    close(complaint[1]);
    call->output.fd = output[0];
    call->complaint.fd = complaint[0];
    return started;
}

/* timeout(1) ends the program's whole process group: politely at PATIENCE_US, and for good at call_time. */
static bool spawn(struct provider_call *call, const struct cloud_config *config, const json_t *request,
                  int64_t patience_us, GError **error)
{
    g_autofree char *program = g_find_program_in_path(config->command[0]);
    if (!program)
        return error_set(error, "cannot run %s", config->command[0]);
    char limit[G_ASCII_DTOSTR_BUF_SIZE], grace[G_ASCII_DTOSTR_BUF_SIZE];
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_add(argv, "timeout");
    g_ptr_array_add(argv, "-k");
    g_ptr_array_add(argv, g_ascii_formatd(grace, sizeof grace, "%.3f",
                                          duration_seconds(config->policy.call_us - patience_us)));
    g_ptr_array_add(argv, g_ascii_formatd(limit, sizeof limit, "%.3f", duration_seconds(patience_us)));
    for (char **word = config->command; *word; word++)
        g_ptr_array_add(argv, *word);
    g_ptr_array_add(argv, NULL);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    int request_fd = text ? child_input(text, error) : -1;
    if (request_fd < 0)
        return false;
    bool started = spawn_with_pipes(call, (const char *const *)argv->pdata, request_fd, error);
    close(request_fd);
    return started;
}

struct provider_call *provider_start(const struct cloud_config *config, const struct fleet *fleet,
                                     const struct action *action, const char *ssh_key, provider_done_fn *done,
                                     void *context)
{
    int64_t patience_us = config->policy.call_us - config->policy.call_us / 20;
    struct provider_call *call = g_new(struct provider_call, 1);
    *call = (struct provider_call){.action = *action,
                                   .secrets = cloud_config_secrets(config),
                                   .output = {-1, 0, g_string_new(NULL)},
                                   .complaint = {-1, 0, g_string_new(NULL)},
                                   .term_us = g_get_monotonic_time() + patience_us,
                                   .done = done,
                                   .context = context};
    g_autoptr(json_t) request = make_request(config, fleet, action, ssh_key);
    g_autoptr(GError) error = NULL;
    if (!spawn(call, config, request, patience_us, &error)) {
        call->start_failure = g_strdup(error ? error->message : "cannot start the provider");
        call->timer = g_timeout_add(0, finish, call);
        return call;
    }
    g_unix_set_fd_nonblocking(call->complaint.fd, TRUE, NULL);
    call->output.source = g_unix_fd_add(call->output.fd, G_IO_IN | G_IO_HUP, on_output, call);
    call->complaint.source =
        g_unix_fd_add(call->complaint.fd, G_IO_IN | G_IO_HUP, on_complaint, &call->complaint);
    /* For a process that has left the group and holds the pipe open. */
    call->timer = g_timeout_add((unsigned)(config->policy.call_us / MILLISECOND_US) + 1000, finish, call);
    return call;
}
