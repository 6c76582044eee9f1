#include "watchdog/run/watch_json.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/base/text.h"
#include "watchdog/nodes/details.h"
#include "watchdog/report/wording.h"

/* For all stacks together: the debug information of a large program takes a while to load. */
#define STACKS_PATIENCE_US (5 * SECOND_US)

static const char *state_name(const struct rank_view *rank)
{
    if (rank->stance == STANCE_GONE)
        return "gone";
    if (rank->state == 'T' || rank->state == 't')
        return "stopped";
    return rank->state == 'R' ? "running" : rank->state == 'D' ? "disk-wait" : "sleeping";
}

static json_t *percent(double share)
{
    return json_real((double)(int64_t)(MAX(share, 0) * 1000 + 0.5) / 10);
}

/* By pid, the newest of its children. */
static GHashTable *newest_children(const struct family *family)
{
    GHashTable *children = g_hash_table_new(NULL, NULL);
    const GPtrArray *members = family_members(family);
    for (unsigned i = 0; i < members->len; i++) {
        struct proctable_row *row = &((struct member *)members->pdata[i])->row;
        const struct proctable_row *sibling = g_hash_table_lookup(children, GINT_TO_POINTER(row->parent));
        if (!sibling || sibling->start <= row->start)
            g_hash_table_insert(children, GINT_TO_POINTER(row->parent), row);
    }
    return children;
}

/* What a rank has started last, through any shells. */
static json_t *child_to_json(GHashTable *children, int pid)
{
    const struct proctable_row *child = NULL;
    for (const struct proctable_row *next;
         pid && (next = g_hash_table_lookup(children, GINT_TO_POINTER(pid))); pid = next->pid)
        child = next;
    g_autofree char *program = child ? text_printable(child->name, -1) : NULL;
    return child ? json_pack("{si ss}", "pid", child->pid, "program", program) : json_null();
}

static json_t *rank_to_json(const struct rank_view *rank)
{
    g_autofree char *doing = wording_rank(rank);
    return json_pack("{si so so ss so so so sI sI sI so so sn sn s[]}", "rank", rank->rank, "host",
                     json_text(g_get_host_name()), "pid", rank->pid ? json_integer(rank->pid) : json_null(),
                     "state", state_name(rank), "cpu", percent(rank->cpu), "run_queue", percent(rank->queue),
                     "cpu_time", json_seconds(rank->cpu_us), "memory", (json_int_t)rank->memory, "read",
                     (json_int_t)rank->read, "written", (json_int_t)rank->written, "call",
                     json_text(*rank->call ? rank->call : NULL), "doing", json_text(doing), "where",
                     "own_frame", "stack");
}

char *watch_json_unseen(const struct watch *watch)
{
    char *missing = watch->ruling.unseen >= UNSEEN_RANKS ? head_describe_missing(watch->head) : NULL;
    return missing ? missing : g_strdup(wording_unseen(watch->ruling.unseen));
}

static json_t *evidence_of_node(const struct watch *watch)
{
    json_t *ranks = json_array();
    json_t *suspects = json_array();
    g_autoptr(GHashTable) children = newest_children(watch->family);
    for (unsigned i = 0; watch->summary && i < watch->summary->ranks->len; i++) {
        const struct rank_view *rank = summary_rank(watch->summary, i);
        json_t *entry = rank_to_json(rank);
        json_object_set_new(entry, "child", child_to_json(children, rank->pid));
        json_object_set_new(entry, "suspect", json_boolean(rank->suspect));
        json_array_append_new(ranks, entry);
        if (rank->suspect)
            json_array_append_new(suspects, json_integer(rank->rank));
    }
    const struct ruling *ruling = &watch->ruling;
    g_autofree char *unseen = watch_json_unseen(watch);
    return json_pack("{so si so so so so so so}", "missing_nodes", head_missing_names(watch->head),
                     "ranks_left_out", 0, "suspects", suspects, "ranks", ranks, "signatures",
                     scanner_findings(watch->scanner, ruling->cleared_us), "quiet",
                     json_seconds(ruling->quiet_us), "excuse", json_text(wording_excuse_name(ruling->excuse)),
                     "unseen", json_text(unseen));
}

static void add_other_nodes(const struct watch *watch, json_t *evidence, bool with_stacks)
{
    const json_t *nodes = head_details(watch->head, with_stacks);
    int rank;
    /* With part of the job out of sight, the ranks that we see may not be the ones to blame. */
    if (nodes)
        details_merge(evidence, roles_is_plain(watch->roles, &rank) ? NULL : watch->summary, nodes,
                      watch->ruling.quiet_us > 0 && watch->whole->elsewhere == UNSEEN_NOTHING);
}

json_t *watch_json_now(const struct watch *watch)
{
    json_t *evidence = evidence_of_node(watch);
    add_other_nodes(watch, evidence, false);
    return evidence;
}

json_t *watch_json_of_past(const struct watch *watch)
{
    const struct spells *longest = &watch->judge.longest;
    return json_pack("{so so s{so so so so so}}", "program",
                     json_text(*watch->program ? watch->program : NULL), "timeline",
                     timeline_to_json(watch->timeline), "longest", "deadlock",
                     json_seconds(longest->deadlock_us), "after-error", json_seconds(longest->after_error_us),
                     "stall", json_seconds(longest->stall_us), "slow", json_seconds(longest->slow_us),
                     "silence", json_seconds(longest->silence_us));
}

/* Of the call sites alone, and not of which rank is at which: that may differ from run to run. */
static json_t *place_of(const json_t *ranks)
{
    g_autoptr(json_t) sites = json_object();
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        const json_t *stack = json_object_get(rank, "stack");
        const char *call = json_get_text(rank, "call");
        g_autoptr(GString) site = g_string_new(call);
        size_t own = (size_t)json_integer_value(json_object_get(rank, "own_frame"));
        for (size_t k = own; call && k < json_array_size(stack); k++)
            g_string_append_printf(site, " %lld",
                                   json_integer_value(json_object_get(json_array_get(stack, k), "offset")));
        if (call && !json_get_text(rank, "where"))
            return json_null();
        if (call)
            json_object_set_new(sites, site->str, json_true());
    }
    g_autofree char *text = json_dumps(sites, JSON_SORT_KEYS);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return json_object_size(sites) > 0 ? json_stringn(digest, 16) : json_null();
}

json_t *watch_json_with_stacks(const struct watch *watch, struct events *events)
{
    json_t *evidence = evidence_of_node(watch);
    json_t *ranks = json_object_get(evidence, "ranks");
    int64_t deadline_us = g_get_monotonic_time() + STACKS_PATIENCE_US;
    for (int suspects = 1; suspects >= 0; suspects--) {
        for (unsigned i = 0; i < json_array_size(ranks) && g_get_monotonic_time() < deadline_us; i++) {
            const struct rank_view *rank = summary_rank(watch->summary, i);
            if (rank->stance == STANCE_GONE || rank->suspect != suspects)
                continue;
            stack_probe_describe(watch->stack_probe, rank->pid, rank->tid, json_array_get(ranks, i),
                                 MAX(deadline_us - g_get_monotonic_time(), 0));
            events_wait(events, 0);
        }
    }
    add_other_nodes(watch, evidence, true);
    json_object_set_new(evidence, "finalized", json_boolean(watch->whole && watch->whole->finalized));
    json_object_set_new(evidence, "place", place_of(json_object_get(evidence, "ranks")));
    return evidence;
}
