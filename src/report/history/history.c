#include "src/report/history/history.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/base/settings.h"
#include "src/queue/protocol/wire.h"
#include "src/report/history/hang.h"
#include "src/report/history/quota.h"
#include "src/report/input/source.h"

#define HOUR_S 3600.0
#define MARGIN 3
#define MOST_NODES_LISTED 5
#define MOST_SPARED_LISTED 1000

/* Healthy runs say little about the next outage, so --slow is never advised down. */
static const struct {
    enum setting setting;
    int least_minutes;
} windows[] = {
    {SETTING_DEADLOCK, 1}, {SETTING_AFTER_ERROR, 1}, {SETTING_STALL, 2},
    {SETTING_SLOW, 120},   {SETTING_SILENCE, 10},    {SETTING_NAP, 10},
};

struct node_tally {
    const char *name;
    int64_t attempts;
    int64_t stalls;
};

struct group {
    const char *name;
    int64_t jobs;
    int64_t attempts;
    int64_t stalls;
    int64_t failures;
    int64_t healthy;    /* those that measured their quiet spells */
    bool measured_naps; /* older releases did not */
    double stuck_core_s;
    double reaped_core_s;
    double longest_s[G_N_ELEMENTS(windows)];
    int64_t spared_count;
    json_t *spared;
    GHashTable *nodes;
};

struct history {
    GHashTable *groups;
    struct quota *group_quota;
    struct quota *node_quota;
    struct quota *spared_quota;
};

static void group_free(void *pointer)
{
    struct group *group = pointer;
    json_decref(group->spared);
    g_hash_table_unref(group->nodes);
    g_free(group);
}

struct history *history_new(void)
{
    struct history *history = g_new(struct history, 1);
    history->groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_free);
    history->group_quota = quota_new(1000, 5000);
    history->node_quota = quota_new(100000, 300000);
    history->spared_quota = quota_new(2000, 10000);
    return history;
}

void history_free(struct history *history)
{
    g_hash_table_unref(history->groups);
    quota_free(history->group_quota);
    quota_free(history->node_quota);
    quota_free(history->spared_quota);
    g_free(history);
}

/* Only a folder holds other people's reports. The queue and the files that the user names count whole. */
static bool is_limited(const json_t *job)
{
    return json_is_true(json_object_get(job, "in_folder"));
}

static bool may_keep(struct quota *quota, const json_t *job)
{
    return !is_limited(job) || quota_take(quota, json_get_text(job, "owner"));
}

static char *name_to_keep(const json_t *job, const char *name)
{
    return is_limited(job) ? quota_short_name(name) : g_strdup(name);
}

static struct group *group_of(struct history *history, const json_t *job)
{
    g_autofree char *own_name = name_to_keep(job, source_name(job));
    const char *name = g_hash_table_contains(history->groups, own_name) || may_keep(history->group_quota, job)
                           ? own_name
                           : QUOTA_OTHER_NAMES;
    struct group *group = g_hash_table_lookup(history->groups, name);
    if (!group) {
        group = g_new(struct group, 1);
        *group = (struct group){g_strdup(name), .spared = json_array(),
                                .nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
        g_hash_table_insert(history->groups, (char *)group->name, group);
    }
    return group;
}

static void tally_nodes(struct history *history, struct group *group, const json_t *job,
                        const struct result *result)
{
    g_autoptr(GHashTable) hosts = hang_nodes(result);
    GHashTableIter hosts_left;
    g_hash_table_iter_init(&hosts_left, hosts);
    for (void *host, *blamed; g_hash_table_iter_next(&hosts_left, &host, &blamed);) {
        g_autofree char *name = name_to_keep(job, host);
        struct node_tally *node = g_hash_table_lookup(group->nodes, name);
        if (!node && !may_keep(history->node_quota, job))
            continue;
        if (!node) {
            node = g_new(struct node_tally, 1);
            *node = (struct node_tally){.name = g_steal_pointer(&name)};
            g_hash_table_insert(group->nodes, (char *)node->name, node);
        }
        node->attempts++;
        node->stalls += GPOINTER_TO_INT(blamed);
    }
}

static double bounded(double seconds)
{
    return CLAMP(seconds, 0, 1e9);
}

static void add_stall(struct group *group, const json_t *job, const struct result *result)
{
    double cores = hang_cores(job, result);
    group->stalls++;
    group->stuck_core_s += cores * bounded(hang_seconds(result));
    group->reaped_core_s += cores * bounded(duration_seconds(result->ended_us - result->started_us));
}

static void add_healthy_run(struct history *history, struct group *group, const json_t *job,
                            const struct result *result)
{
    const json_t *longest = json_object_get(result->details, "longest");
    group->measured_naps |= json_object_get(longest, settings_name(SETTING_NAP)) != NULL;
    group->healthy += json_is_object(longest);
    for (size_t i = 0; i < G_N_ELEMENTS(windows); i++)
        group->longest_s[i] =
            MAX(group->longest_s[i], bounded(wire_number(longest, settings_name(windows[i].setting))));
    /* The verdict that ends a job after its --done line would have harmed nothing. */
    enum verdict spared =
        result->spared->len ? g_array_index(result->spared, struct spared_verdict, 0).verdict : VERDICT_NONE;
    if (spared != VERDICT_NONE && spared != VERDICT_COMPLETED && group->spared_count++ < MOST_SPARED_LISTED &&
        may_keep(history->spared_quota, job))
        json_array_append_new(group->spared,
                              json_pack("{sO? sO? ss}", "id", json_object_get(job, "id"), "file",
                                        json_object_get(job, "file"), "verdict", verdict_name(spared)));
}

void history_add(struct history *history, const json_t *job, const GPtrArray *results)
{
    if (results->len == 0)
        return;
    struct group *group = group_of(history, job);
    group->jobs++;
    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        group->attempts++;
        tally_nodes(history, group, job, result);
        if (hang_verdict(result) != VERDICT_NONE)
            add_stall(group, job, result);
        else if (result->verdict == VERDICT_FAILED)
            group->failures++;
        else if (result->verdict == VERDICT_COMPLETED)
            add_healthy_run(history, group, job, result);
    }
}

static int compare_nodes(const void *left_pointer, const void *right_pointer)
{
    const struct node_tally *left = left_pointer;
    const struct node_tally *right = right_pointer;
    if (left->stalls != right->stalls)
        return left->stalls > right->stalls ? -1 : 1;
    if (left->attempts != right->attempts)
        return left->attempts < right->attempts ? -1 : 1;
    return strverscmp(left->name, right->name);
}

static json_t *worst_nodes(const struct group *group)
{
    g_autoptr(GList) nodes = g_list_sort(g_hash_table_get_values(group->nodes), compare_nodes);
    json_t *worst = json_array();
    for (const GList *item = nodes; item && json_array_size(worst) < MOST_NODES_LISTED; item = item->next) {
        const struct node_tally *node = item->data;
        if (node->stalls > 0)
            json_array_append_new(worst, json_pack("{ss sI sI}", "host", node->name, "stalls",
                                                   (json_int_t)node->stalls, "attempts",
                                                   (json_int_t)node->attempts));
    }
    return worst;
}

static json_t *advise(const struct group *group, const struct settings *defaults)
{
    json_t *advice = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(windows); i++) {
        bool is_nap = windows[i].setting == SETTING_NAP;
        if (is_nap && !group->measured_naps)
            continue;
        int64_t default_us = is_nap ? settings_nap(defaults) : defaults->values[windows[i].setting].number;
        int64_t minutes =
            MAX((int64_t)(MARGIN * group->longest_s[i] + 59.999) / 60, windows[i].least_minutes);
        int64_t window_us = minutes * 60 * SECOND_US;
        json_object_set_new(
            advice, settings_name(windows[i].setting),
            json_pack(
                "{sf so so}", "longest", group->longest_s[i], "default", json_seconds(default_us),
                "suggested",
                json_seconds(group->healthy < HISTORY_ENOUGH_RUNS ? MAX(window_us, default_us) : window_us)));
    }
    return advice;
}

static int compare_groups(const void *left_pointer, const void *right_pointer)
{
    const struct group *left = left_pointer;
    const struct group *right = right_pointer;
    int order = (left->reaped_core_s < right->reaped_core_s) - (left->reaped_core_s > right->reaped_core_s);
    return order ? order : strverscmp(left->name, right->name);
}

json_t *history_groups(const struct history *history)
{
    g_autoptr(Settings) defaults = settings_new();
    g_autoptr(GList) groups = g_list_sort(g_hash_table_get_values(history->groups), compare_groups);
    json_t *list = json_array();
    for (const GList *item = groups; item; item = item->next) {
        const struct group *group = item->data;
        json_array_append_new(
            list, json_pack("{ss sI sI sI sI sf sf sf so sI sO sI so}", "name", group->name, "jobs",
                            (json_int_t)group->jobs, "attempts", (json_int_t)group->attempts, "stalls",
                            (json_int_t)group->stalls, "failures", (json_int_t)group->failures, "stall_rate",
                            (double)group->stalls / (double)group->attempts, "stuck_core_hours",
                            group->stuck_core_s / HOUR_S, "reaped_core_hours", group->reaped_core_s / HOUR_S,
                            "worst_nodes", worst_nodes(group), "spared_count",
                            (json_int_t)group->spared_count, "spared", group->spared, "healthy_runs",
                            (json_int_t)group->healthy, "windows", advise(group, defaults)));
    }
    return list;
}
