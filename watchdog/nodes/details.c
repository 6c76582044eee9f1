#include "watchdog/nodes/details.h"

#include <stdlib.h>

#include "watchdog/judge/suspects.h"

/* The entry that is least in MPI, or NULL. The head names its host. */
static const json_t *find_slowest(const json_t *ranks)
{
    const json_t *slowest = NULL;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *share = json_object_get(json_array_get(ranks, i), "in_mpi");
        if (json_is_number(share) &&
            (!slowest || json_number_value(share) < json_number_value(json_object_get(slowest, "in_mpi"))))
            slowest = json_array_get(ranks, i);
    }
    return slowest;
}

json_t *details_of_node(const struct summary *summary, const json_t *ranks, size_t most)
{
    /* Ranks that do the same form a group of [status, call, path, numbers], which keeps the message small. */
    g_autoptr(json_t) groups = json_object();
    g_autoptr(json_t) others = json_array();
    g_autoptr(GString) shares = g_string_new(NULL);
    json_t *listed = json_array();
    const json_t *slowest = find_slowest(ranks);
    for (unsigned i = 0; i < summary->ranks->len; i++) {
        const struct rank_view *rank = summary_rank(summary, i);
        if (rank->launch_ended)
            continue;
        const char *path = json_get_text(json_array_get(ranks, i), "path");
        path = path && summary_in_mpi(rank->status) ? path : "0";
        g_autofree char *key = g_strdup_printf("%d %s %s", rank->status, rank->call, path);
        bool first = !json_object_get(groups, key);
        if (first)
            json_object_set_new(groups, key,
                                json_pack("[i o s []]", rank->status, json_text(rank->call), path));
        json_array_append_new(json_array_get(json_object_get(groups, key), 3), json_integer(rank->rank));
        const json_t *share = json_object_get(json_array_get(ranks, i), "in_mpi");
        if (json_is_number(share))
            g_string_append_printf(shares, "%d %d ", rank->rank, (int)(json_number_value(share) * 10));
        json_array_append(first || json_array_get(ranks, i) == slowest ? listed : others,
                          json_array_get(ranks, i));
    }
    json_array_extend(listed, others);
    while (json_array_size(listed) > most)
        json_array_remove(listed, json_array_size(listed) - 1);
    g_autofree char *packed = json_dumps(groups, JSON_COMPACT);
    /* As text, since the head keeps this for every node and a parsed number takes ten times the room. */
    return json_pack("{ss ss so}", "groups", packed, "shares", shares->str, "ranks", listed);
}

static void add_views(GArray *views, const json_t *part)
{
    g_autoptr(json_t) groups =
        json_get_text(part, "groups") ? json_loads(json_get_text(part, "groups"), 0, NULL) : NULL;
    for (void *item = json_object_iter(groups); item; item = json_object_iter_next(groups, item)) {
        int status;
        const char *call;
        const char *path;
        json_t *numbers;
        if (json_unpack(json_object_iter_value(item), "[i s s o]", &status, &call, &path, &numbers) != 0 ||
            status < 0 || status >= RANK_STATUS_COUNT)
            continue;
        struct rank_view view = {.status = (enum rank_status)status,
                                 .path = g_ascii_strtoull(path, NULL, 16)};
        g_strlcpy(view.call, call, sizeof view.call);
        for (size_t i = 0; i < json_array_size(numbers); i++) {
            view.rank = (int)json_integer_value(json_array_get(numbers, i));
            g_array_append_val(views, view);
        }
    }
}

static void add_entries(GPtrArray *entries, const json_t *part)
{
    const json_t *ranks = json_object_get(part, "ranks");
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        json_t *rank = json_array_get(ranks, i);
        if (json_get_text(rank, "host") && json_get_text(rank, "doing"))
            g_ptr_array_add(entries, rank);
    }
}

static int number_of(const json_t *entry)
{
    return (int)json_integer_value(json_object_get(entry, "rank"));
}

static int compare_entries(const void *left, const void *right)
{
    return number_of(*(json_t *const *)left) - number_of(*(json_t *const *)right);
}

static int compare_views(const void *left, const void *right)
{
    return ((const struct rank_view *)left)->rank - ((const struct rank_view *)right)->rank;
}

/* Its text has a rank and its thousandths of time in MPI, in turn. */
static void add_shares(GArray *views, const json_t *part)
{
    const char *text = json_get_text(part, "shares");
    for (char *end; text && *text && views->len > 0; text = end + 1) {
        struct rank_view wanted = {.rank = (int)strtol(text, &end, 10)};
        long thousandths = strtol(end, &end, 10);
        struct rank_view *view = bsearch(&wanted, views->data, views->len, sizeof wanted, compare_views);
        if (!view || *end != ' ')
            return;
        view->has_share = true;
        view->in_mpi = (double)CLAMP(thousandths, 0, 1000) / 1000;
    }
}

GArray *details_merge(json_t *evidence, const struct summary *local, const json_t *nodes, bool quiet)
{
    GArray *views = g_array_new(FALSE, FALSE, sizeof(struct rank_view));
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_autoptr(json_t) own =
        local ? details_of_node(local, json_object_get(evidence, "ranks"), local->ranks->len) : NULL;
    add_views(views, own);
    add_entries(entries, own);
    for (void *node = json_object_iter((json_t *)nodes); node;
         node = json_object_iter_next((json_t *)nodes, node)) {
        add_views(views, json_object_iter_value(node));
        add_entries(entries, json_object_iter_value(node));
    }
    g_array_sort(views, compare_views);
    g_ptr_array_sort(entries, compare_entries);
    add_shares(views, own);
    for (void *node = json_object_iter((json_t *)nodes); node;
         node = json_object_iter_next((json_t *)nodes, node))
        add_shares(views, json_object_iter_value(node));
    struct summary whole = {.ranks = views};
    if (quiet)
        suspects_mark(views);
    json_t *suspects = json_array();
    json_t *ranks = json_array();
    for (unsigned i = 0; i < views->len; i++)
        if (summary_rank(&whole, i)->suspect)
            json_array_append_new(suspects, json_integer(summary_rank(&whole, i)->rank));
    for (unsigned i = 0; views->len > 0 && i < entries->len; i++) {
        struct rank_view wanted = {.rank = number_of(entries->pdata[i])};
        const struct rank_view *view =
            bsearch(&wanted, views->data, views->len, sizeof wanted, compare_views);
        json_object_set_new(entries->pdata[i], "suspect", json_boolean(view && view->suspect));
        json_array_append(ranks, entries->pdata[i]);
    }
    json_object_set_new(evidence, "ranks_left_out",
                        json_integer((json_int_t)views->len - (json_int_t)json_array_size(ranks)));
    json_object_set_new(evidence, "suspects", suspects);
    json_object_set_new(evidence, "ranks", ranks);
    return views;
}
