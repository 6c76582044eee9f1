#include "watchdog/probe/output/findings.h"

#include <string.h>

#include "src/base/text.h"

#define MOST_RANKS 4096
#define MOST_HOSTS 256
#define LONGEST_TEXT 400

struct finding {
    const struct signature *signature;
    unsigned order;
    json_int_t count;
    char *source;
    uint64_t line_number;
    char *text;
    int64_t seen_at_us; /* by the calendar */
    int64_t last_us;
    GTree *ranks;
    GTree *hosts;
};

struct findings {
    GHashTable *by_signature;
};

static void finding_free(void *pointer)
{
    struct finding *finding = pointer;
    g_free(finding->source);
    g_free(finding->text);
    g_tree_unref(finding->ranks);
    g_tree_unref(finding->hosts);
    g_free(finding);
}

struct findings *findings_new(void)
{
    struct findings *findings = g_new(struct findings, 1);
    findings->by_signature = g_hash_table_new_full(NULL, NULL, NULL, finding_free);
    return findings;
}

void findings_free(struct findings *findings)
{
    g_hash_table_unref(findings->by_signature);
    g_free(findings);
}

static int compare_ranks(const void *left, const void *right)
{
    return GPOINTER_TO_INT(left) - GPOINTER_TO_INT(right);
}

static int compare_hosts(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    return strverscmp(left, right);
}

void findings_add(struct findings *findings, const struct match *match, const char *source,
                  uint64_t line_number, const char *line, size_t length, int64_t now_us)
{
    struct finding *finding = g_hash_table_lookup(findings->by_signature, match->signature);
    if (!finding) {
        finding = g_new(struct finding, 1);
        *finding =
            (struct finding){.signature = match->signature,
                             .order = g_hash_table_size(findings->by_signature),
                             .source = text_printable(source, -1),
                             .line_number = line_number,
                             .seen_at_us = g_get_real_time(),
                             .text = g_strstrip(text_printable(line, (gssize)MIN(length, LONGEST_TEXT))),
                             .ranks = g_tree_new(compare_ranks),
                             .hosts = g_tree_new_full(compare_hosts, NULL, g_free, NULL)};
        g_hash_table_insert(findings->by_signature, (void *)match->signature, finding);
    }
    finding->count++;
    finding->last_us = now_us;
    if (match->rank >= 0 && g_tree_nnodes(finding->ranks) < MOST_RANKS)
        g_tree_insert(finding->ranks, GINT_TO_POINTER(match->rank), NULL);
    if (match->host && g_tree_nnodes(finding->hosts) < MOST_HOSTS)
        g_tree_insert(finding->hosts, text_printable(match->host, -1), NULL);
}

static int compare_findings(const void *left_pointer, const void *right_pointer, void *cleared_us)
{
    const struct finding *left = left_pointer;
    const struct finding *right = right_pointer;
    int standing = (right->last_us > *(int64_t *)cleared_us) - (left->last_us > *(int64_t *)cleared_us);
    int weight = right->signature->weight - left->signature->weight;
    return standing ? standing : weight ? weight : (int)left->order - (int)right->order;
}

static gboolean append_rank(void *rank, G_GNUC_UNUSED void *value, void *list)
{
    json_array_append_new(list, json_integer(GPOINTER_TO_INT(rank)));
    return FALSE;
}

static gboolean append_host(void *host, G_GNUC_UNUSED void *value, void *list)
{
    json_array_append_new(list, json_string(host));
    return FALSE;
}

json_t *findings_to_json(const struct findings *findings, int64_t cleared_us)
{
    g_autoptr(GList) ranked =
        g_list_sort_with_data(g_hash_table_get_values(findings->by_signature), compare_findings, &cleared_us);
    json_t *list = json_array();
    for (const GList *item = ranked; item; item = item->next) {
        const struct finding *finding = item->data;
        const struct signature *signature = finding->signature;
        json_t *ranks = json_array();
        json_t *hosts = json_array();
        g_tree_foreach(finding->ranks, append_rank, ranks);
        g_tree_foreach(finding->hosts, append_host, hosts);
        json_array_append_new(list, json_pack("{ss ss so sI ss sI ss so so sb so}", "name", signature->name,
                                              "cause", verdict_cause_name(signature->cause), "advice",
                                              json_text(signature->advice), "count", finding->count, "source",
                                              finding->source, "line", (json_int_t)finding->line_number,
                                              "text", finding->text, "ranks", ranks, "hosts", hosts,
                                              "standing", finding->last_us > cleared_us, "time",
                                              json_seconds(finding->seen_at_us)));
    }
    return list;
}

enum cause findings_cause(const json_t *list)
{
    const json_t *first = json_array_get(list, 0);
    bool stands = json_is_true(json_object_get(first, "standing"));
    return stands ? verdict_cause_from_name(json_get_text(first, "cause")) : CAUSE_NONE;
}

void findings_describe(const json_t *finding, GString *text)
{
    enum {
        MOST_SHOWN = 4
    };
    json_int_t count = json_integer_value(json_object_get(finding, "count"));
    g_string_append_printf(text, "%s:%lld  %s  (", json_get_text(finding, "source"),
                           json_integer_value(json_object_get(finding, "line")),
                           json_get_text(finding, "text"));
    if (count == 1)
        g_string_append(text, "once");
    else
        g_string_append_printf(text, "%lld times", count);
    const json_t *ranks = json_object_get(finding, "ranks");
    size_t rank_count = json_array_size(ranks);
    g_autofree int *numbers = g_new(int, rank_count);
    for (size_t i = 0; i < rank_count; i++)
        numbers[i] = (int)json_integer_value(json_array_get(ranks, i));
    if (rank_count > 0)
        g_string_append(text, rank_count == 1 ? ", rank " : ", ranks ");
    text_append_ranges(text, numbers, rank_count, MOST_SHOWN);
    const json_t *hosts = json_object_get(finding, "hosts");
    for (size_t i = 0; i < MIN(json_array_size(hosts), MOST_SHOWN + 1); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : ", on ",
                               i < MOST_SHOWN ? json_string_value(json_array_get(hosts, i)) : "...");
    g_string_append_c(text, ')');
}
