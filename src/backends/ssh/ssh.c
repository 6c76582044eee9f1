#include "src/backends/ssh/ssh.h"

#include "src/backends/ssh/ssh_state.h"
#include "src/queue/pool/allot.h"
#include "src/queue/pool/remote.h"
#include "src/queue/pool/stored_nodes.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/rental/backlog.h"
#include "src/queue/rental/secrets.h"

/* An attempt's handle. */
struct ssh_attempt {
    const struct ssh_state *ssh;
    struct remote *remote;
    bool node_changed; /* by its result */
};

static struct remote *remote_of(const struct attempt *attempt)
{
    return ((struct ssh_attempt *)attempt->handle)->remote;
}

/* NULL unless the attempt's node is a rented one. */
static const struct cloud *cloud_of(const struct attempt *attempt)
{
    const struct rental *rental = ((struct ssh_attempt *)attempt->handle)->ssh->rental;
    const struct rented_node *node = rental ? fleet_find(rental->fleet, attempt->host) : NULL;
    return node ? fleet_cloud(rental->fleet, node->cloud) : NULL;
}

enum record_state ssh_check(const struct attempt *attempt, json_t **result, GError **error)
{
    struct remote *remote = remote_of(attempt);
    remote_advance(remote, error);
    *result = json_incref(remote->result);
    return *result ? RECORD_ENDED : RECORD_ALIVE;
}

bool ssh_cancel(const struct attempt *attempt, G_GNUC_UNUSED GError **error)
{
    remote_cancel(remote_of(attempt));
    return true;
}

json_t *ssh_status(const struct attempt *attempt)
{
    return json_copy(remote_of(attempt)->status);
}

void ssh_describe(const struct attempt *attempt, json_t *entry)
{
    const struct cloud *cloud = cloud_of(attempt);
    remote_describe(remote_of(attempt), entry);
    json_object_set_new(entry, "node_cloud", json_text(cloud ? cloud->name : NULL));
}

static void close_state(void *state)
{
    struct ssh_state *ssh = state;
    rental_close(ssh->rental);
    g_clear_pointer(&ssh->pool, pool_close);
    g_free(ssh);
}

static void *open_state(struct queue *queue, GPtrArray *warnings, GError **error)
{
    struct ssh_state *ssh = g_new0(struct ssh_state, 1);
    ssh->pool = pool_open(queue, error);
    if (!ssh->pool || !rental_open(ssh->pool, &ssh->rental, warnings, error))
        g_clear_pointer(&ssh, close_state);
    return ssh;
}

static void tend(void *state)
{
    const struct ssh_state *ssh = state;
    rental_tend(ssh->rental);
    pool_tend(ssh->pool);
}

static void note_request(void *state, const json_t *body)
{
    char *socket = wire_unpack_bytes(json_object_get(body, "ssh_agent"));
    if (socket)
        pool_set_ssh_agent(((struct ssh_state *)state)->pool, socket);
}

static GBytes *screen_environment(void *state, GBytes *environment, json_t *reply)
{
    return secrets_withhold(((struct ssh_state *)state)->rental, environment, reply);
}

static void allot(void *state, GArray *starting, int64_t now_us)
{
    allot_nodes(((struct ssh_state *)state)->pool, starting, now_us);
}

static char *explain(void *state, const struct job *job, int64_t now_us)
{
    const struct ssh_state *ssh = state;
    g_autofree char *renting = backlog_explain(ssh->rental, job, now_us);
    return allot_explain(ssh->pool, job, renting, now_us);
}

static void attach(void *state, struct attempt *attempt, const struct job *job)
{
    const struct ssh_state *ssh = state;
    struct ssh_attempt *handle = attempt->handle = g_new(struct ssh_attempt, 1);
    *handle = (struct ssh_attempt){ssh, .remote = remote_new(ssh->pool, attempt, job->cores)};
}

static void detach(struct attempt *attempt)
{
    remote_free(remote_of(attempt));
    g_clear_pointer(&attempt->handle, g_free);
}

static void conclude(void *state, const struct attempt *attempt, json_t *result)
{
    struct ssh_attempt *handle = attempt->handle;
    if (json_is_true(json_object_get(result, "turned_away")) && cloud_of(attempt))
        json_object_set_new(result, "rented", json_true());
    handle->node_changed = stored_nodes_judge(((struct ssh_state *)state)->pool->queue, attempt, result);
}

static void release(void *state, const struct attempt *attempt)
{
    const struct ssh_attempt *handle = attempt->handle;
    remote_release(handle->remote);
    if (handle->node_changed)
        pool_reload(((struct ssh_state *)state)->pool, NULL);
}

const struct backend_service ssh_service = {
    .open = open_state,
    .close = close_state,
    .tend = tend,
    .add_metrics = ssh_add_metrics,
    .handlers = node_requests,
    .note_request = note_request,
    .screen_environment = screen_environment,
    .allot = allot,
    .explain = explain,
    .attach = attach,
    .detach = detach,
    .conclude = conclude,
    .release = release,
};
