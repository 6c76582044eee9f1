#include "watchdog/report/diagnosis.h"
#include "src/record/blame.h"

#include <string.h>

#include "src/base/text.h"
#include "watchdog/evidence/calls.h"
#include "watchdog/probe/output/findings.h"
#include "watchdog/report/stack_json.h"

#define MOST_GROUPS 12
#define MOST_WAITS 4
#define MOST_RANGES 4
#define MOST_HOSTS_APART 4
#define LONGEST_FUNCTION 70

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
    const json_t *first; /* the entry of its first rank */
    bool suspect;
    bool calls_differ;
    bool waits_differ;
    double cpu;
    char *cells[COLUMN_COUNT];
};

static const char *text_of(const json_t *entry, const char *key)
{
    return json_get_text(entry, key) ? json_get_text(entry, key) : "";
}

static bool is_script(const json_t *entry)
{
    return json_is_true(json_object_get(entry, "is_script"));
}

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

static unsigned count_hosts(const json_t *ranks, bool only_suspects)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        if (!only_suspects || json_is_true(json_object_get(rank, "suspect")))
            g_hash_table_add(hosts, (void *)json_get_text(rank, "host"));
    }
    return g_hash_table_size(hosts);
}

/* BY_WAIT: with its peer and tag, where they are known. */
static const char *doing_of(const json_t *rank, bool by_wait)
{
    return text_of(rank, by_wait && json_get_text(rank, "wait") ? "wait" : "doing");
}

static GPtrArray *group_ranks(const json_t *ranks, bool by_wait)
{
    bool by_host = count_hosts(ranks, false) <= MOST_HOSTS_APART;
    bool suspects_by_host = count_hosts(ranks, true) <= MOST_HOSTS_APART;
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        struct group wanted = {.first = rank, .suspect = json_is_true(json_object_get(rank, "suspect"))};
        /* A rank that computes or keeps waking is somewhere else at every sample. */
        bool stays = json_get_text(rank, "call") || text_of(rank, "state")[0] != 'r';
        /* One line of Python may be several MPI calls. */
        bool by_line = !(by_wait && json_get_text(rank, "wait")) && json_get_text(rank, "call") &&
                       stack_json_is_in_python(rank);
        g_autofree char *key =
            g_strdup_printf("%d\n%s\n%s\n%s\n%s", wanted.suspect, by_line ? "" : doing_of(rank, by_wait),
                            text_of(rank, "where"), stays ? text_of(rank, "path") : "",
                            (wanted.suspect ? suspects_by_host : by_host) ? text_of(rank, "host") : "");
        struct group *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = g_new(struct group, 1);
            *group = wanted;
            group->ranks = g_array_new(FALSE, FALSE, sizeof(int));
            group->hosts = g_hash_table_new(g_str_hash, g_str_equal);
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
        }
        group->calls_differ |= strcmp(text_of(rank, "doing"), text_of(group->first, "doing")) != 0;
        group->waits_differ |= strcmp(doing_of(rank, true), doing_of(group->first, true)) != 0;
        int number = (int)json_integer_value(json_object_get(rank, "rank"));
        g_array_append_val(group->ranks, number);
        g_hash_table_add(group->hosts, (void *)text_of(rank, "host"));
        group->cpu += json_number_value(json_object_get(rank, "cpu"));
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

/* A C++ name can fill a screen, and the file and line are at the end. */
static void append_place(GString *text, const char *where)
{
    const char *place = strrchr(where, '(');
    if (place && g_utf8_strlen(where, place - where) > LONGEST_FUNCTION) {
        g_string_append_len(text, where, g_utf8_offset_to_pointer(where, LONGEST_FUNCTION) - where);
        g_string_append(text, "... ");
        where = place;
    }
    g_string_append(text, where);
}

/* The frame that lies DEPTH calls outside the rank's own line, or NULL. */
static const json_t *caller_of(const json_t *rank, size_t depth)
{
    const json_t *own = json_object_get(rank, "own_frame");
    return json_is_integer(own)
               ? json_array_get(json_object_get(rank, "stack"), (size_t)json_integer_value(own) + depth)
               : NULL;
}

/* How far out the rank's stack must be followed to part from every other group's that shows the same line. */
static size_t fork_depth(const json_t *rank, const GPtrArray *groups, unsigned shown)
{
    size_t deepest = 0;
    for (unsigned i = 0; i < shown; i++) {
        const json_t *other = ((const struct group *)groups->pdata[i])->first;
        if (strcmp(text_of(other, "where"), text_of(rank, "where")) != 0)
            continue;
        size_t depth = 1;
        while (caller_of(rank, depth) && json_equal(caller_of(rank, depth), caller_of(other, depth)))
            depth++;
        deepest = caller_of(rank, depth) ? MAX(deepest, depth) : deepest;
    }
    return deepest;
}

static char *describe_place(const json_t *rank, size_t forks_at)
{
    GString *text = g_string_new(NULL);
    if (json_get_text(rank, "library_call")) {
        append_place(text, text_of(rank, "library_call"));
        g_string_append(text, " from ");
    }
    append_place(text, text_of(rank, "where"));
    if (forks_at > 0 && json_get_text(caller_of(rank, forks_at), "function")) {
        g_autofree char *caller = stack_json_frame_text(caller_of(rank, forks_at));
        g_string_append(text, forks_at > 1 ? " from ... from " : " from ");
        append_place(text, caller);
    }
    return g_string_free(text, FALSE);
}

static void fill_cells(struct group *group, size_t forks_at)
{
    unsigned count = group->ranks->len;
    unsigned hosts = g_hash_table_size(group->hosts);
    GString *ranks = g_string_new(count == 1 ? "rank  " : "ranks ");
    text_append_ranges(ranks, &g_array_index(group->ranks, int, 0), count, MOST_RANGES);
    if (g_str_has_suffix(ranks->str, "..."))
        g_string_append_printf(ranks, " (%u)", count);
    if (is_script(group->first))
        g_string_assign(ranks, "the script");
    group->cells[RANKS] = g_string_free(ranks, FALSE);
    group->cells[HOSTS] =
        hosts == 1 ? g_strdup(text_of(group->first, "host")) : g_strdup_printf("%u hosts", hosts);
    group->cells[CPU] = g_strdup_printf("%3.0f%% CPU", group->cpu / count);
    group->cells[DOING] =
        g_strdup(group->calls_differ ? "waiting in MPI" : doing_of(group->first, !group->waits_differ));
    /* Where a shell or an interpreter without symbols stands tells its user nothing. */
    bool tells = !is_script(group->first) || json_get_text(caller_of(group->first, 0), "file");
    group->cells[WHERE] = tells ? describe_place(group->first, forks_at) : g_strdup("");
}

static void add_line(json_t *lines, GString *line)
{
    json_array_append_new(lines, json_text(g_strchomp(line->str)));
    g_string_truncate(line, 0);
}

/* What a rank outside MPI waits for. If it has a child, that is most likely it. */
static void add_wait(json_t *lines, const json_t *entry, GString *line)
{
    const json_t *child = json_object_get(entry, "child");
    g_autofree char *who =
        is_script(entry) ? g_strdup("the script")
                         : g_strdup_printf("rank %lld", json_integer_value(json_object_get(entry, "rank")));
    if (json_get_text(entry, "waits_on")) {
        g_string_printf(line, "  %s %s", who, text_of(entry, "waits_on"));
        add_line(lines, line);
    }
    if (!json_get_text(child, "program") || json_get_text(entry, "call"))
        return;
    g_string_printf(line, "  %s has started %s, pid %lld", who, text_of(child, "program"),
                    json_integer_value(json_object_get(child, "pid")));
    if (json_get_text(child, "waits_on"))
        g_string_append_printf(line, ", which %s", text_of(child, "waits_on"));
    if (json_get_text(caller_of(child, 0), "file")) {
        g_string_append(line, ", in ");
        append_place(line, text_of(child, "where"));
    }
    add_line(lines, line);
}

static void add_python_problem(json_t *lines, const json_t *ranks)
{
    const char *problem = NULL;
    for (size_t i = 0; !problem && i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        problem = json_get_text(rank, "no_python_frames");
        if (!problem && !json_get_text(rank, "call"))
            problem = json_get_text(json_object_get(rank, "child"), "no_python_frames");
    }
    if (problem)
        json_array_append_new(lines, json_sprintf("  Python's frames are not shown: %s", problem));
}

static void add_groups(json_t *lines, const json_t *ranks, bool with_arrows, GString *line)
{
    g_autoptr(GPtrArray) groups = group_ranks(ranks, true);
    if (groups->len > MOST_GROUPS) {
        g_ptr_array_unref(groups);
        groups = group_ranks(ranks, false);
    }
    unsigned shown = MIN(groups->len, MOST_GROUPS);
    int widths[COLUMN_COUNT] = {0};
    size_t left = json_array_size(ranks);
    for (unsigned i = 0; i < shown; i++) {
        struct group *group = groups->pdata[i];
        fill_cells(group, fork_depth(group->first, groups, shown));
        for (enum column column = 0; column < WHERE; column++)
            widths[column] = MAX(widths[column], (int)strlen(group->cells[column]));
    }
    for (unsigned i = 0; i < shown; i++) {
        const struct group *group = groups->pdata[i];
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            if (*group->cells[column])
                g_string_append_printf(line, "  %-*s", widths[column], group->cells[column]);
        if (group->suspect && json_array_size(ranks) > 1 && with_arrows)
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
    for (unsigned i = 0; i < MIN(shown, MOST_WAITS); i++)
        add_wait(lines, ((struct group *)groups->pdata[i])->first, line);
    add_python_problem(lines, ranks);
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

static void add_nodes(json_t *lines, const json_t *evidence)
{
    json_int_t left_out = json_integer_value(json_object_get(evidence, "ranks_left_out"));
    const char *host = blame_host_of_suspects(evidence);
    const char *erring = blame_host_of_errors(evidence);
    if (left_out > 0)
        json_array_append_new(lines, json_sprintf("  and %lld more ranks, each like one of these", left_out));
    if (host)
        json_array_append_new(lines, json_sprintf("  all suspects are on %s", host));
    if (erring)
        json_array_append_new(lines, json_sprintf("  all errors come from %s", erring));
    if (json_get_text(evidence, "unseen"))
        json_array_append_new(lines, json_sprintf("  not seen: %s", json_get_text(evidence, "unseen")));
}

static void add_hint(json_t *lines, const json_t *evidence)
{
    const json_t *ranks = json_object_get(evidence, "ranks");
    bool waits_in_mpi = false;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const char *call = text_of(json_array_get(ranks, i), "call");
        waits_in_mpi |= g_str_has_prefix(call, "MPI_") && calls_kind(call) != CALL_INIT &&
                        calls_kind(call) != CALL_FINALIZE;
    }
    if (waits_in_mpi && json_is_false(json_object_get(evidence, "traced")))
        json_array_append_new(
            lines, json_string("  to learn who waits for whom, run the job with yawatch --trace on"));
}

/* DETAIL may be NULL. */
static json_t *make_lines(const char *heading, const char *detail, const json_t *evidence)
{
    json_t *lines = json_array();
    const json_t *findings = json_object_get(evidence, "signatures");
    g_autoptr(GString) line = g_string_new(heading);
    if (findings_cause(findings) != CAUSE_NONE)
        g_string_append_printf(line, " (cause: %s)", verdict_cause_name(findings_cause(findings)));
    add_line(lines, line);
    const json_t *script = json_object_get(evidence, "script");
    g_autoptr(json_t) only_script = json_is_object(script) ? json_pack("[O]", script) : NULL;
    /* In a mismatch or a cycle, an arrow may point at the victim. */
    const char *kind = json_get_text(json_object_get(evidence, "finding"), "kind");
    add_groups(lines, only_script ? only_script : json_object_get(evidence, "ranks"),
               !kind || g_str_equal(kind, "absent"), line);
    const char *more[] = {detail, json_get_text(evidence, "slow_ranks_text")};
    for (size_t i = 0; i < G_N_ELEMENTS(more); i++)
        if (more[i])
            json_array_append_new(lines, json_sprintf("  %s", more[i]));
    const char *sign = json_get_text(json_object_get(evidence, "last_progress"), "text");
    if (sign)
        json_array_append_new(lines, json_sprintf("  %s", sign));
    add_nodes(lines, evidence);
    add_errors(lines, findings, line);
    return lines;
}

static const char *finding_of(const json_t *evidence)
{
    return json_get_text(json_object_get(evidence, "finding"), "text");
}

json_t *diagnosis_lines(const char *heading, const json_t *evidence)
{
    return make_lines(heading, finding_of(evidence), evidence);
}

json_t *diagnosis_of_verdict(const char *verdict, const char *grounds, const json_t *evidence)
{
    /* A limit may end a job that is only slow, so there the graph is no cause. */
    bool leads = finding_of(evidence) && (g_str_equal(verdict, "deadlock") || g_str_equal(verdict, "stall"));
    g_autofree char *heading = g_strdup_printf("%s: %s", verdict, leads ? finding_of(evidence) : grounds);
    json_t *lines = make_lines(heading, leads ? grounds : finding_of(evidence), evidence);
    add_hint(lines, evidence);
    return lines;
}
