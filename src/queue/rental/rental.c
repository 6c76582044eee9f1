#include "src/queue/rental/rental.h"

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/rental/backlog.h"
#include "src/queue/rental/keys.h"
#include "src/queue/rental/operations.h"
#include "src/queue/rental/overview.h"
#include "src/queue/rental/secrets.h"
#include "src/queue/rental/stored_fleet.h"
#include "src/yascheduler/conf.h"

/* A plan that took long, for many jobs, is followed by a rest that is so many times longer. */
#define REST_FACTOR 20
#define RETRY_US SECOND_US
/* Timers do not count the time of a suspend, and bills do. */
#define LONGEST_SLEEP_US (60 * SECOND_US)

static bool load_configs(struct rental *rental, GPtrArray *warnings, GError **error)
{
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Conf) conf = conf_open(notices, &failure);
    /* The file may be the site's and not for us, so it never keeps the queue from starting. */
    if (failure && g_file_test(conf_path(), G_FILE_TEST_EXISTS))
        g_ptr_array_add(notices, g_strdup_printf("%s; no cloud of this file is used", failure->message));
    for (unsigned i = 0; i < notices->len; i++)
        log_write(rental->queue->log, "%s", (char *)notices->pdata[i]);
    rental->configs =
        conf ? g_ptr_array_ref(conf->clouds) : g_ptr_array_new_with_free_func(cloud_config_free);
    return cloud_config_load(rental->configs, warnings, error);
}

static bool configure(struct rental *rental, GPtrArray *warnings, GError **error)
{
    for (unsigned i = 0; i < rental->configs->len; i++) {
        const struct cloud_config *config = rental->configs->pdata[i];
        int index = fleet_configure(rental->fleet, config->name, &config->policy);
        if (index < 0)
            return error_set(error, "no room for the cloud %s: this queue has had %d others", config->name,
                             FLEET_MOST_CLOUDS);
        rental->cloud_states[index] = (struct cloud_state){config, .release = cloud_config_release(config)};
    }
    for (int i = 0; i < (int)rental->fleet->clouds->len; i++) {
        char *alarm = overview_alarm(rental->fleet, i);
        if (!alarm)
            continue;
        log_write(rental->queue->log, "%s", alarm);
        g_ptr_array_add(warnings, alarm);
    }
    return rental->configs->len == 0 || (rental->public_key = keys_prepare(rental->queue->home, error));
}

bool rental_open(struct pool *pool, struct rental **opened, GPtrArray *warnings, GError **error)
{
    struct queue *queue = pool->queue;
    struct rental *rental = *opened = g_new0(struct rental, 1);
    rental->pool = pool;
    rental->queue = queue;
    rental->opened_us = g_get_real_time();
    rental->arrivals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    rental->operations = g_ptr_array_new();
    rental->fleet = load_configs(rental, warnings, error) ? stored_fleet_load(queue, error) : NULL;
    if (!rental->fleet || !configure(rental, warnings, error))
        return false;
    secrets_drop_own(rental);
    if (rental->configs->len == 0 && rental->fleet->nodes->len == 0)
        g_clear_pointer(opened, rental_close);
    return true;
}

void rental_close(struct rental *rental)
{
    if (!rental)
        return;
    if (rental->committed)
        stored_fleet_commit(rental, rental->fleet, NULL);
    g_autofree char *names = stored_fleet_read_reminder(rental->queue->home);
    if (names)
        log_write(rental->queue->log, "still rented, and returned only while the queue runs: %s", names);
    g_clear_handle_id(&rental->timer, g_source_remove);
    operations_abandon(rental);
    g_ptr_array_unref(rental->operations);
    g_hash_table_unref(rental->arrivals);
    backlog_free(rental->backlog);
    json_decref(rental->committed);
    for (int i = 0; i < FLEET_MOST_CLOUDS; i++)
        json_decref(rental->cloud_states[i].release);
    fleet_free(rental->fleet);
    g_free(rental->public_key);
    g_clear_pointer(&rental->configs, g_ptr_array_unref);
    g_free(rental);
}

/* After a start, the user's own nodes may be about to take the jobs. */
static bool own_nodes_are_untried(const struct rental *rental)
{
    const GPtrArray *nodes = rental->pool->nodes;
    for (unsigned i = 0; i < nodes->len; i++) {
        const struct pool_node *node = nodes->pdata[i];
        if (!node->alive && !node->stored.trouble && !fleet_find(rental->fleet, node->stored.name))
            return true;
    }
    return false;
}

/* The plan is made on a copy, which counts only once it is on disk. Gives when to plan again. */
static int64_t plan_and_act(struct rental *rental, int64_t now_us, GError **error)
{
    struct queue *queue = rental->queue;
    store_begin(queue->store);
    g_autoptr(Backlog) backlog = backlog_read(rental, now_us);
    if (!store_commit(queue->store, error) || rental->pool->behind ||
        (backlog->demands->len > 0 && own_nodes_are_untried(rental)))
        return now_us + RETRY_US;
    struct planner_input input = backlog_input(rental, backlog, now_us);
    input.job_count = queue->config.rent ? input.job_count : 0;
    int64_t wake_us;
    g_autoptr(Fleet) fleet = fleet_copy(rental->fleet);
    g_autoptr(GArray) actions = planner_plan(fleet, &input, &wake_us);
    if (!stored_fleet_commit(rental, fleet, error))
        return now_us + RETRY_US;
    fleet_free(rental->fleet);
    rental->fleet = g_steal_pointer(&fleet);
    backlog_free(rental->backlog);
    rental->backlog = g_steal_pointer(&backlog);
    for (unsigned i = 0; i < actions->len; i++)
        operations_start(rental, &g_array_index(actions, struct action, i));
    operations_prune(rental);
    return rental->backlog->wake_us ? MIN(wake_us, rental->backlog->wake_us) : wake_us;
}

static gboolean on_timer(void *context)
{
    struct rental *rental = context;
    rental->timer = 0;
    /* A job whose back-off has ended is offered the nodes that there are, before any is rented for it. */
    if (rental->backlog && rental->backlog->wake_us)
        queue_note_change(rental->queue);
    else
        queue_wake(rental->queue);
    return G_SOURCE_REMOVE;
}

void rental_tend(struct rental *rental)
{
    if (!rental)
        return;
    int64_t began_us = g_get_monotonic_time();
    int64_t delay_us = rental->rested_us - began_us;
    if (delay_us <= 0) {
        g_autoptr(GError) error = NULL;
        int64_t wake_us = plan_and_act(rental, g_get_real_time(), &error);
        if (error && !rental->failing)
            log_write(rental->queue->log, "cannot rent or return nodes: %s", error->message);
        rental->failing = error != NULL;
        delay_us = wake_us - g_get_real_time();
        rental->rested_us = began_us + MIN(REST_FACTOR * (g_get_monotonic_time() - began_us), SECOND_US);
    }
    g_clear_handle_id(&rental->timer, g_source_remove);
    rental->timer = g_timeout_add((unsigned)(CLAMP(delay_us, 0, LONGEST_SLEEP_US) / MILLISECOND_US) + 1,
                                  on_timer, rental);
}
