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
    char *reason; /* or NULL */
    uint64_t reason_line;
    char *last_source; /* of its latest message */
    uint64_t last_line;
    int64_t seen_at_us; /* by the calendar */
    int64_t last_us;
    GTree *ranks;
    GTree *hosts;
};

struct findings {
    GHashTable *by_signature;
    struct finding *headed; /* its heading has just been read */
    unsigned added;
};

static void finding_free(void *pointer)
{
    struct finding *finding = pointer;
    g_free(finding->source);
    g_free(finding->text);
    g_free(finding->reason);
    g_free(finding->last_source);
    g_tree_unref(finding->ranks);
    g_tree_unref(finding->hosts);
    g_free(finding);
}

struct findings *findings_new(void)
{
    struct findings *findings = g_new0(struct findings, 1);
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
                             .order = findings->added++,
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
    finding->last_line = line_number;
    if (g_strcmp0(finding->last_source, source) != 0) {
        g_free(finding->last_source);
        finding->last_source = g_strdup(source);
    }
    if (match->is_heading && !finding->reason)
        findings->headed = finding;
    if (match->rank >= 0 && g_tree_nnodes(finding->ranks) < MOST_RANKS)
        g_tree_insert(finding->ranks, GINT_TO_POINTER(match->rank), NULL);
    if (match->host && g_tree_nnodes(finding->hosts) < MOST_HOSTS)
        g_tree_insert(finding->hosts, text_printable(match->host, -1), NULL);
}

/* Three letters in a row that are not all the same. Boxes and banners have none. */
static bool has_word(const char *text)
{
    for (; text[0] && text[1] && text[2]; text++)
        if (g_ascii_isalpha(text[0]) && g_ascii_isalpha(text[1]) && g_ascii_isalpha(text[2]) &&
            (text[0] != text[1] || text[1] != text[2]))
            return true;
    return false;
}

/* LINE without a launcher's label and the sides of a box; NULL if no word is left. */
static char *reason_in(const char *line, size_t length)
{
    int rank;
    size_t label = matcher_label_length(line, length, &rank);
    g_autofree char *text = text_printable(line + label, (gssize)MIN(length - label, LONGEST_TEXT));
    g_strstrip(text);
    bool boxed = *text == '*' || *text == '|';
    if (boxed && text[strlen(text) - 1] == *text)
        text[strlen(text) - 1] = '\0';
    const char *start = boxed ? text + strspn(text, "*|\\/_ ") : text;
    return has_word(start) ? g_strchomp(g_strdup(start)) : NULL;
}

static bool continues_message(const struct finding *finding, const char *source, uint64_t line_number)
{
    /* Empty lines do not count against `follows`, so allow for one after each. */
    return strcmp(finding->last_source, source) == 0 && line_number > finding->last_line &&
           line_number - finding->last_line <= 2 * (uint64_t)finding->signature->follows;
}

static void read_reason(struct findings *findings, const char *source, uint64_t line_number, const char *line,
                        size_t length)
{
    struct finding *finding = findings->headed;
    if (strcmp(finding->last_source, source) != 0)
        return;
    /* A line that has not ended yet comes again when it has grown. */
    if (finding->reason ? line_number != finding->reason_line
                        : !continues_message(finding, source, line_number)) {
        findings->headed = NULL;
        return;
    }
    g_free(finding->reason);
    finding->reason = reason_in(line, length);
    finding->reason_line = line_number;
}

static void withdraw(struct findings *findings, const char *name, const char *source, uint64_t line_number)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, findings->by_signature);
    for (struct finding *finding; g_hash_table_iter_next(&all, NULL, (void **)&finding);) {
        if (strcmp(finding->signature->name, name) != 0 || !continues_message(finding, source, line_number))
            continue;
        /* An unended line must not withdraw a second message when it comes again. */
        finding->last_line = line_number;
        if (--finding->count > 0)
            return;
        findings->headed = findings->headed == finding ? NULL : findings->headed;
        g_hash_table_iter_remove(&all);
    }
}

void findings_read_line(struct findings *findings, const struct match *match, const char *source,
                        uint64_t line_number, const char *line, size_t length)
{
    if (findings->headed && !match->is_heading)
        read_reason(findings, source, line_number, line, length);
    if (match->signature && match->signature->withdraws)
        withdraw(findings, match->signature->withdraws, source, line_number);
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
        json_array_append_new(
            list, json_pack("{ss ss so sI ss sI ss so so sb so so}", "name", signature->name, "cause",
                            verdict_cause_name(signature->cause), "advice", json_text(signature->advice),
                            "count", finding->count, "source", finding->source, "line",
                            (json_int_t)finding->line_number, "text", finding->text, "ranks", ranks, "hosts",
                            hosts, "standing", finding->last_us > cleared_us, "time",
                            json_seconds(finding->seen_at_us), "reason", json_text(finding->reason)));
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
    g_string_append_printf(text, "%s:%lld  %s", json_get_text(finding, "source"),
                           json_integer_value(json_object_get(finding, "line")),
                           json_get_text(finding, "text"));
    if (json_get_text(finding, "reason"))
        g_string_append_printf(text, " %s", json_get_text(finding, "reason"));
    g_string_append(text, "  (");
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
