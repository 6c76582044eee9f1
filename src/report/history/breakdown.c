#include "src/report/history/breakdown.h"

#include <string.h>

#include "src/report/history/quota.h"

#define HOUR_S 3600.0
#define MOST_ROWS 50000

struct row {
    char *name;
    struct figures figures;
    char *worst_job;
    double worst_core_s;
};

struct breakdown {
    GHashTable *rows;
    struct row others;
    struct quota *quota;
};

void figures_add(struct figures *sum, const struct figures *part)
{
    sum->jobs += part->jobs;
    sum->hung_jobs += part->hung_jobs;
    sum->spared_finished += part->spared_finished;
    sum->spared_recovered += part->spared_recovered;
    sum->watched_core_s += part->watched_core_s;
    sum->lost_core_s += part->lost_core_s;
    sum->saveable_core_s += part->saveable_core_s;
}

json_t *figures_to_json(const struct figures *figures)
{
    return json_pack("{sI sI sI sI sf sf sf}", "jobs", (json_int_t)figures->jobs, "hung_jobs",
                     (json_int_t)figures->hung_jobs, "spared_finished", (json_int_t)figures->spared_finished,
                     "spared_recovered", (json_int_t)figures->spared_recovered, "watched_core_hours",
                     figures->watched_core_s / HOUR_S, "lost_core_hours", figures->lost_core_s / HOUR_S,
                     "saveable_core_hours", figures->saveable_core_s / HOUR_S);
}

static void row_free(void *pointer)
{
    struct row *row = pointer;
    g_free(row->name);
    g_free(row->worst_job);
    g_free(row);
}

struct breakdown *breakdown_new(unsigned most_of_one_owner)
{
    struct breakdown *breakdown = g_new(struct breakdown, 1);
    *breakdown = (struct breakdown){g_hash_table_new_full(g_str_hash, g_str_equal, NULL, row_free),
                                    {.name = QUOTA_OTHER_NAMES},
                                    quota_new(most_of_one_owner, MOST_ROWS)};
    return breakdown;
}

void breakdown_free(struct breakdown *breakdown)
{
    g_hash_table_unref(breakdown->rows);
    g_free(breakdown->others.worst_job);
    quota_free(breakdown->quota);
    g_free(breakdown);
}

static struct row *row_of(struct breakdown *breakdown, const char *name, const char *owner)
{
    g_autofree char *kept = quota_short_name(name && *name ? name : "(unknown)");
    struct row *row = g_hash_table_lookup(breakdown->rows, kept);
    if (row)
        return row;
    /* Two metrics with the same label would spoil the whole file. */
    if (strcmp(kept, QUOTA_OTHER_NAMES) == 0 || !quota_take(breakdown->quota, owner))
        return &breakdown->others;
    row = g_new(struct row, 1);
    *row = (struct row){.name = g_steal_pointer(&kept)};
    g_hash_table_insert(breakdown->rows, row->name, row);
    return row;
}

void breakdown_add(struct breakdown *breakdown, const char *name, const char *owner, const char *job_id,
                   const struct figures *figures)
{
    struct row *row = row_of(breakdown, name, owner);
    figures_add(&row->figures, figures);
    if (figures->lost_core_s > row->worst_core_s) {
        g_free(row->worst_job);
        row->worst_job = g_strdup(job_id);
        row->worst_core_s = figures->lost_core_s;
    }
}

static int compare_rows(const void *left_pointer, const void *right_pointer)
{
    const struct row *left = left_pointer;
    const struct row *right = right_pointer;
    if (left->figures.lost_core_s != right->figures.lost_core_s)
        return left->figures.lost_core_s > right->figures.lost_core_s ? -1 : 1;
    if (left->figures.watched_core_s != right->figures.watched_core_s)
        return left->figures.watched_core_s > right->figures.watched_core_s ? -1 : 1;
    return strverscmp(left->name, right->name);
}

static json_t *row_to_json(const struct row *row)
{
    g_autoptr(json_t) figures = figures_to_json(&row->figures);
    json_t *object = json_pack("{ss ss?}", "name", row->name, "worst_job", row->worst_job);
    json_object_update(object, figures);
    return object;
}

json_t *breakdown_rows(const struct breakdown *breakdown, size_t most)
{
    g_autoptr(GList) rows = g_list_sort(g_hash_table_get_values(breakdown->rows), compare_rows);
    struct row others = breakdown->others;
    json_t *list = json_array();
    for (const GList *item = rows; item; item = item->next) {
        const struct row *row = item->data;
        if (json_array_size(list) < most) {
            json_array_append_new(list, row_to_json(row));
            continue;
        }
        figures_add(&others.figures, &row->figures);
        if (row->worst_core_s > others.worst_core_s) {
            others.worst_job = row->worst_job;
            others.worst_core_s = row->worst_core_s;
        }
    }
    if (others.figures.jobs > 0)
        json_array_append_new(list, row_to_json(&others));
    return list;
}
