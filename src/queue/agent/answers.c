#include "src/queue/agent/answers.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "src/backends/starter.h"
#include "src/base/error.h"
#include "src/queue/agent/deployment.h"
#include "src/queue/agent/node_attempt.h"
#include "src/queue/agent/output_list.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/files.h"

struct exchange {
    struct agent *agent;
    json_t *request;
    GBytes *payload;
    struct node_attempt *attempt; /* that the request names */
    char *path;                   /* of the attempt's file that it names */
    json_t *reply;
    GBytes *reply_payload;
};

struct node_attempt *answers_attempt(struct agent *agent, const char *name)
{
    struct node_attempt *attempt = g_hash_table_lookup(agent->attempts, name);
    if (!attempt) {
        g_autofree char *folder = g_build_filename(agent->folder, name, NULL);
        attempt = node_attempt_new(folder);
        g_hash_table_insert(agent->attempts, g_strdup(name), attempt);
    }
    return attempt;
}

static bool has_room(const struct agent *agent)
{
    struct statvfs disk;
    return statvfs(agent->folder, &disk) != 0 || disk.f_blocks == 0 ||
           disk.f_bavail * disk.f_frsize >= AGENT_LEAST_ROOM;
}

static json_t *describe(struct node_attempt *attempt, bool cancel)
{
    enum record_state state = node_attempt_check(attempt);
    if (state == RECORD_UNSTARTED)
        return json_object();
    if (cancel && state == RECORD_ALIVE)
        starter_cancel(&attempt->local, NULL);
    json_t *entry =
        json_pack("{sb ss? sO? sI sI}", "started", true, "cpus", attempt->local.cpus, "result",
                  attempt->result, AGENT_OUTPUT, (json_int_t)files_size(attempt->local.output), AGENT_ERROR,
                  (json_int_t)(attempt->local.error ? files_size(attempt->local.error) : 0));
    g_autoptr(json_t) status = attempt->result ? NULL : starter_status(&attempt->local);
    if (status)
        engine_progress_add(&attempt->progress, attempt->folder, attempt->local.started_us, status);
    if (status && !json_equal(status, attempt->status)) {
        json_object_set(entry, "status", status);
        json_decref(attempt->status);
        attempt->status = g_steal_pointer(&status);
    }
    return entry;
}

static gboolean discard_unless_named(void *name, void *attempt, void *named)
{
    return !json_object_get(named, name) && node_attempt_discard(attempt);
}

/* The request names every attempt that counts, with whether to cancel it. Any other is safely home, or stale.
 */
static bool poll_attempts(struct exchange *exchange, GError **error)
{
    struct agent *agent = exchange->agent;
    json_t *named = json_object_get(exchange->request, "attempts");
    if (!json_is_object(named))
        return error_set(error, "the request is malformed");
    g_hash_table_foreach_remove(agent->attempts, discard_unless_named, named);
    json_t *entries = json_object();
    const char *name;
    json_t *cancel;
    json_object_foreach (named, name, cancel)
        json_object_set_new(entries, name, describe(answers_attempt(agent, name), json_is_true(cancel)));
    json_object_set_new(exchange->reply, "attempts", entries);
    json_object_set_new(exchange->reply, "stale",
                        json_boolean(g_hash_table_size(agent->attempts) > json_object_size(named)));
    json_object_set_new(exchange->reply, "full", json_boolean(!has_room(agent)));
    return true;
}

static bool put(struct exchange *exchange, GError **error)
{
    return files_write_at(exchange->path, wire_integer(exchange->request, "offset"), exchange->payload,
                          json_is_true(json_object_get(exchange->request, "executable")) ? 0700 : 0600,
                          error);
}

static bool get(struct exchange *exchange, GError **error)
{
    exchange->reply_payload = files_read(exchange->path, wire_integer(exchange->request, "offset"), error);
    return exchange->reply_payload != NULL;
}

static bool start(struct exchange *exchange, GError **error)
{
    if (!has_room(exchange->agent))
        return error_set(error, "no space left in %s", exchange->agent->root);
    return node_attempt_start(exchange->agent, exchange->attempt, json_object_get(exchange->request, "order"),
                              error);
}

static bool deploy(struct exchange *exchange, GError **error)
{
    const char *state =
        deployment_advance(exchange->agent, exchange->attempt->folder, exchange->request, error);
    json_object_set_new(exchange->reply, "state", json_text(state));
    return state != NULL;
}

static bool list(struct exchange *exchange, G_GNUC_UNUSED GError **error)
{
    g_autofree char *work = g_build_filename(exchange->attempt->folder, AGENT_WORK, NULL);
    g_auto(GStrv) patterns = wire_unpack_words(json_object_get(exchange->request, "patterns"));
    output_list_make(work, patterns, exchange->reply);
    return true;
}

static bool keep(struct exchange *exchange, GError **error)
{
    g_autofree char *place = node_attempt_keep(exchange->agent, exchange->attempt, error);
    json_object_set_new(exchange->reply, "place", json_text(place));
    return place != NULL;
}

static const struct {
    const char *ask;
    bool (*answer)(struct exchange *exchange, GError **error);
    bool needs_attempt;
    bool needs_file;
} answers[] = {
    {"look", poll_attempts, false, false}, {"put", put, true, true},    {"get", get, true, true},
    {"start", start, true, false},         {"list", list, true, false}, {"keep", keep, true, false},
    {"deploy", deploy, true, false},
};

static bool dispatch(struct exchange *exchange, GError **error)
{
    const char *name = json_get_text(exchange->request, "name");
    g_autofree char *file = wire_unpack_bytes(json_object_get(exchange->request, "file"));
    exchange->attempt = name ? g_hash_table_lookup(exchange->agent->attempts, name) : NULL;
    if (exchange->attempt && files_stays_inside(file))
        exchange->path = g_build_filename(exchange->attempt->folder, file, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
        if (g_strcmp0(json_get_text(exchange->request, "ask"), answers[i].ask) == 0 &&
            (exchange->attempt || !answers[i].needs_attempt) && (exchange->path || !answers[i].needs_file))
            return answers[i].answer(exchange, error);
    return error_set(error, "the request is malformed");
}

json_t *answers_give(struct agent *agent, json_t *request, GBytes *payload, GBytes **reply_payload)
{
    struct exchange exchange = {agent, request, payload, .reply = json_object()};
    g_autoptr(GError) error = NULL;
    if (!dispatch(&exchange, &error))
        json_object_set_new(exchange.reply, "error", json_text(error->message));
    g_free(exchange.path);
    *reply_payload = exchange.reply_payload;
    return exchange.reply;
}
