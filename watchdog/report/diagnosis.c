#include "watchdog/report/diagnosis.h"

#include <string.h>

#include "src/base/text.h"
#include "watchdog/probe/output/findings.h"

#define MOST_GROUPS 12
#define MOST_RANGES 4
#define MOST_HOSTS_APART 4

enum column {
    RANKS,
    HOSTS,
    CPU,
    DOING,
    WHERE,
    COLUMN_COUNT
};

struct group {
    GArray *ranks;
    GHashTable *hosts;
    const char *first_host;
    const char *doing;
    const char *where;
    bool suspect;
    double cpu;
    char *cells[COLUMN_COUNT];
};

static void group_free(void *pointer)
{
    struct group *group = pointer;
    g_array_unref(group->ranks);
    g_hash_table_unref(group->hosts);
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        g_free(group->cells[column]);
    g_free(group);
}

/* Suspects first, so that they are never the ones cut off; then the large groups. */
static int compare_groups(const void *left_pointer, const void *right_pointer)
{
    const struct group *left = *(struct group *const *)left_pointer;
    const struct group *right = *(struct group *const *)right_pointer;
    return left->suspect != right->suspect ? right->suspect - left->suspect
                                           : (int)right->ranks->len - (int)left->ranks->len;
}

/* How many hosts these ranks are on, and the last of them. */
static unsigned count_hosts(const json_t *ranks, bool only_suspects, const char **host)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        if (!only_suspects || json_is_true(json_object_get(rank, "suspect")))
            g_hash_table_add(hosts, (void *)(*host = json_get_text(rank, "host")));
    }
    return g_hash_table_size(hosts);
}

static GPtrArray *group_ranks(const json_t *ranks)
{
    const char *host;
    bool by_host = count_hosts(ranks, false, &host) <= MOST_HOSTS_APART;
    bool suspects_by_host = count_hosts(ranks, true, &host) <= MOST_HOSTS_APART;
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        const char *where = json_get_text(rank, "where");
        struct group wanted = {.first_host = json_get_text(rank, "host"),
                               .doing = json_get_text(rank, "doing"),
                               .where = where ? where : "",
                               .suspect = json_is_true(json_object_get(rank, "suspect"))};
        g_autofree char *key =
            g_strdup_printf("%d\n%s\n%s\n%s", wanted.suspect, wanted.doing, wanted.where,
                            (wanted.suspect ? suspects_by_host : by_host) ? wanted.first_host : "");
        struct group *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = g_new(struct group, 1);
            *group = wanted;
            group->ranks = g_array_new(FALSE, FALSE, sizeof(int));
            group->hosts = g_hash_table_new(g_str_hash, g_str_equal);
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
        }
        int number = (int)json_integer_value(json_object_get(rank, "rank"));
        g_array_append_val(group->ranks, number);
        g_hash_table_add(group->hosts, (void *)wanted.first_host);
        group->cpu += json_number_value(json_object_get(rank, "cpu"));
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

static void fill_cells(struct group *group)
{
    enum {
        LONGEST_WHERE = 70
    };
    unsigned count = group->ranks->len;
    unsigned hosts = g_hash_table_size(group->hosts);
    GString *ranks = g_string_new(count == 1 ? "rank  " : "ranks ");
    text_append_ranges(ranks, &g_array_index(group->ranks, int, 0), count, MOST_RANGES);
    if (g_str_has_suffix(ranks->str, "..."))
        g_string_append_printf(ranks, " (%u)", count);
    group->cells[RANKS] = g_string_free(ranks, FALSE);
    group->cells[HOSTS] = hosts == 1 ? g_strdup(group->first_host) : g_strdup_printf("%u hosts", hosts);
    group->cells[CPU] = g_strdup_printf("%3.0f%% CPU", group->cpu / count);
    group->cells[DOING] = g_strdup(group->doing);
    /* A C++ name can fill a screen, and the file and line are at the end. */
    const char *place = strrchr(group->where, '(');
    bool cut = place && g_utf8_strlen(group->where, place - group->where) > LONGEST_WHERE;
    g_autofree char *start = cut ? g_utf8_substring(group->where, 0, LONGEST_WHERE) : NULL;
    group->cells[WHERE] = cut ? g_strconcat(start, "... ", place, NULL) : g_strdup(group->where);
}

static void add_line(json_t *lines, GString *line)
{
    json_array_append_new(lines, json_text(g_strchomp(line->str)));
    g_string_truncate(line, 0);
}

static void add_groups(json_t *lines, const json_t *ranks, GString *line)
{
    g_autoptr(GPtrArray) groups = group_ranks(ranks);
    unsigned shown = MIN(groups->len, MOST_GROUPS);
    int widths[COLUMN_COUNT] = {0};
    size_t left = json_array_size(ranks);
    for (unsigned i = 0; i < shown; i++) {
        struct group *group = groups->pdata[i];
        fill_cells(group);
        for (enum column column = 0; column < WHERE; column++)
            widths[column] = MAX(widths[column], (int)strlen(group->cells[column]));
    }
    for (unsigned i = 0; i < shown; i++) {
        const struct group *group = groups->pdata[i];
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            if (*group->cells[column])
                g_string_append_printf(line, "  %-*s", widths[column], group->cells[column]);
        if (group->suspect && json_array_size(ranks) > 1)
            g_string_append_printf(line, "  <- the others wait for %s",
                                   group->ranks->len == 1 ? "this rank" : "these");
        add_line(lines, line);
        left -= group->ranks->len;
    }
    if (left > 0) {
        g_string_printf(line, "  and %zu more ranks in %u other places; the report lists them all", left,
                        groups->len - shown);
        add_line(lines, line);
    }
}

/* A rank outside MPI that has a child is most likely waiting for it. */
static void add_child(json_t *lines, const json_t *ranks)
{
    const json_t *first = NULL;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        bool waits = json_get_text(json_object_get(rank, "child"), "program") && !json_get_text(rank, "call");
        if (waits && (!first || json_is_true(json_object_get(rank, "suspect")) >
                                    json_is_true(json_object_get(first, "suspect"))))
            first = rank;
    }
    const json_t *child = json_object_get(first, "child");
    if (child)
        json_array_append_new(lines, json_sprintf("  rank %lld has started %s, pid %lld",
                                                  json_integer_value(json_object_get(first, "rank")),
                                                  json_get_text(child, "program"),
                                                  json_integer_value(json_object_get(child, "pid"))));
}

static void add_errors(json_t *lines, const json_t *findings, GString *line)
{
    const json_t *root = json_array_get(findings, 0);
    if (!root)
        return;
    bool stands = findings_cause(findings) != CAUSE_NONE;
    g_string_append(line, stands ? "  first error: " : "  an earlier error, after which the job went on: ");
    findings_describe(root, line);
    add_line(lines, line);
    if (stands && json_get_text(root, "advice")) {
        g_string_printf(line, "  advice: %s", json_get_text(root, "advice"));
        add_line(lines, line);
    }
}

/* The one host that the standing errors name, or NULL. */
static const char *host_of_errors(const json_t *findings)
{
    const char *only = NULL;
    for (size_t i = 0; json_is_true(json_object_get(json_array_get(findings, i), "standing")); i++) {
        const json_t *hosts = json_object_get(json_array_get(findings, i), "hosts");
        const char *host = json_string_value(json_array_get(hosts, 0));
        if (json_array_size(hosts) > 1 || (host && only && strcmp(host, only) != 0))
            return NULL;
        only = host ? host : only;
    }
    return only;
}

static void add_nodes(json_t *lines, const json_t *evidence)
{
    const json_t *ranks = json_object_get(evidence, "ranks");
    json_int_t left_out = json_integer_value(json_object_get(evidence, "ranks_left_out"));
    const char *host = NULL;
    bool several = count_hosts(ranks, false, &host) > 1;
    const char *erring = host_of_errors(json_object_get(evidence, "signatures"));
    if (left_out > 0)
        json_array_append_new(lines, json_sprintf("  and %lld more ranks, each like one of these", left_out));
    if (several && count_hosts(ranks, true, &host) == 1)
        json_array_append_new(lines, json_sprintf("  all suspects are on %s", host));
    if (several && erring)
        json_array_append_new(lines, json_sprintf("  all errors come from %s", erring));
    if (json_get_text(evidence, "unseen"))
        json_array_append_new(lines, json_sprintf("  not seen: %s", json_get_text(evidence, "unseen")));
}

json_t *diagnosis_lines(const char *heading, const json_t *evidence)
{
    json_t *lines = json_array();
    const json_t *findings = json_object_get(evidence, "signatures");
    g_autoptr(GString) line = g_string_new(heading);
    if (findings_cause(findings) != CAUSE_NONE)
        g_string_append_printf(line, " (cause: %s)", verdict_cause_name(findings_cause(findings)));
    add_line(lines, line);
    add_groups(lines, json_object_get(evidence, "ranks"), line);
    add_child(lines, json_object_get(evidence, "ranks"));
    add_nodes(lines, evidence);
    add_errors(lines, findings, line);
    return lines;
}
