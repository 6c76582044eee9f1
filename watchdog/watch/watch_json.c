#include "watchdog/watch/watch_json.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/base/text.h"
#include "watchdog/judge/suspects.h"
#include "watchdog/nodes/details.h"
#include "watchdog/probe/proc/wait_text.h"
#include "watchdog/report/stack_json.h"
#include "watchdog/report/wait_json.h"
#include "watchdog/report/wording.h"
#include "watchdog/watch/tracing.h"

/* For all stacks together: the debug information of a large program takes a while to load. */
#define STACKS_PATIENCE_US (5 * SECOND_US)
/* The first stack also loads the symbols, and those of PyTorch take many seconds on a busy node. */
#define LOADING_PATIENCE_US (25 * SECOND_US)
/* Finding the other end of a pipe reads every descriptor of the job. */
#define MOST_WAITS 64
#define MOST_CHILDREN_SEARCHED 64
/* The shares are means over the whole run, and so change ever more slowly. */
#define SLOW_RANKS_UPDATES_IN_THE_AGE 32

static const char *state_name(const struct rank_view *rank)
{
    if (rank->status == RANK_GONE)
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
static GHashTable *newest_children(const struct proctree *tree)
{
    GHashTable *children = g_hash_table_new(NULL, NULL);
    const GPtrArray *members = proctree_members(tree);
    for (unsigned i = 0; i < members->len; i++) {
        struct proctable_row *row = &((struct member *)members->pdata[i])->row;
        const struct proctable_row *sibling = g_hash_table_lookup(children, GINT_TO_POINTER(row->parent));
        if (!sibling || sibling->start <= row->start)
            g_hash_table_insert(children, GINT_TO_POINTER(row->parent), row);
    }
    return children;
}

static json_t *process_to_json(const struct proctable_row *row)
{
    g_autofree char *program = text_printable(row->name, -1);
    return json_pack("{si ss}", "pid", row->pid, "program", program);
}

/* What a rank has started last, through any shells. */
static json_t *child_to_json(GHashTable *children, int pid)
{
    const struct proctable_row *child = NULL;
    for (const struct proctable_row *next;
         pid && (next = g_hash_table_lookup(children, GINT_TO_POINTER(pid))); pid = next->pid)
        child = next;
    return child ? process_to_json(child) : json_null();
}

/* --attach samples the shares after its last round. */
static struct rank_view with_share(const struct watch *watch, struct rank_view view)
{
    const struct member *member = proctree_find(watch->tree, view.pid);
    if (member && member->in_mpi >= 0) {
        view.has_share = true;
        view.in_mpi = member->in_mpi;
    }
    return view;
}

static json_t *rank_to_json(const struct rank_view *rank, GHashTable *children)
{
    g_autofree char *doing = wording_rank(rank);
    return json_pack(
        "{si so so ss so so so sI sI sI so so sn sn s[] so sb sn so}", "rank", rank->rank, "host",
        json_text(g_get_host_name()), "pid", rank->pid ? json_integer(rank->pid) : json_null(), "state",
        state_name(rank), "cpu", percent(rank->cpu), "run_queue", percent(rank->queue), "cpu_time",
        json_seconds(rank->cpu_us), "memory", (json_int_t)rank->memory, "read", (json_int_t)rank->read,
        "written", (json_int_t)rank->written, "call", json_text(*rank->call ? rank->call : NULL), "doing",
        json_text(doing), "where", "own_frame", "stack", "child", child_to_json(children, rank->pid),
        "is_script", !rank->launch && !rank->uses_collectives, "waits_for", "in_mpi",
        rank->has_share ? percent(rank->in_mpi) : json_null());
}

char *watch_json_unseen(const struct watch *watch)
{
    bool elsewhere = REASON_BIT(watch->ruling.unseen) & REASONS_ELSEWHERE;
    char *missing = elsewhere ? head_describe_missing(watch->head) : NULL;
    return missing ? missing : g_strdup(rules_reason_text(watch->ruling.unseen));
}

static json_t *last_progress(const struct watch *watch)
{
    const struct sign_of_life *last = &watch->ruling.last;
    const struct sign *sign = &last->sign;
    if (!sign->kind || !watch->summary)
        return json_null();
    g_autofree char *text = wording_last_sign(&watch->ruling, watch->summary->now_us);
    g_autofree char *name = text_printable(sign->name, -1);
    bool is_known = sign->actor != ACTOR_JOB;
    return json_pack("{ss so so so so sb so}", "sign", rules_reason_name(sign->kind), "rank",
                     is_known && sign->rank != SIGN_OF_SCRIPT ? json_integer(sign->rank) : json_null(),
                     "thread",
                     *name      ? json_string(name)
                     : is_known ? json_sprintf("%d", sign->tid)
                                : json_null(),
                     "tid", is_known ? json_integer(sign->tid) : json_null(), "time",
                     json_seconds(g_get_real_time() - (g_get_monotonic_time() - last->time_us)), "side",
                     last->is_side, "text", json_text(text));
}

static json_t *evidence_of_node(const struct watch *watch, GHashTable *children)
{
    json_t *ranks = json_array();
    for (unsigned i = 0; watch->summary && i < watch->summary->ranks->len; i++) {
        struct rank_view view = with_share(watch, *summary_rank(watch->summary, i));
        json_array_append_new(ranks, rank_to_json(&view, children));
    }
    const struct ruling *ruling = &watch->ruling;
    g_autofree char *unseen = watch_json_unseen(watch);
    return json_pack("{so si so so so so so so so so sn sb}", "missing_nodes",
                     head_missing_names(watch->head), "ranks_left_out", 0, "ranks", ranks, "signatures",
                     scanner_findings(watch->scanner, ruling->cleared_us), "quiet",
                     json_seconds(ruling->quiet_us), "excuse",
                     json_text(ruling->window == WINDOW_SLOW ? rules_reason_name(ruling->reason) : NULL),
                     "unseen", json_text(unseen), "reason", json_text(rules_reason_name(ruling->reason)),
                     "window", json_text(ruling->window ? rules_window_name(ruling->window) : NULL),
                     "last_progress", last_progress(watch), "finding", "traced", watch->is_traced);
}

static bool stands_still(const struct watch *watch)
{
    return watch->whole && !(watch->whole->reasons & REASONS_MOVING);
}

/* By what the entries in EVIDENCE know of the stacks. */
static void mark_suspects(const struct watch *watch, json_t *evidence)
{
    const json_t *ranks = json_object_get(evidence, "ranks");
    g_autoptr(GArray) views = g_array_new(FALSE, FALSE, sizeof(struct rank_view));
    for (unsigned i = 0; i < json_array_size(ranks); i++) {
        struct rank_view view = *summary_rank(watch->summary, i);
        view.path = stack_json_path(json_array_get(ranks, i));
        g_array_append_val(views, view);
    }
    if (stands_still(watch))
        suspects_mark(views);
    json_t *suspects = json_array();
    for (unsigned i = 0; i < views->len; i++) {
        const struct rank_view *view = &g_array_index(views, struct rank_view, i);
        json_object_set_new(json_array_get(ranks, i), "suspect", json_boolean(view->suspect));
        if (view->suspect)
            json_array_append_new(suspects, json_integer(view->rank));
    }
    json_object_set_new(evidence, "suspects", suspects);
}

/* Nodes stop listing their ranks, one node after another, as a launch ends. So what was found while all ran
 * stands. */
static void add_slow_ranks(struct watch *watch, json_t *evidence, const GArray *views)
{
    unsigned shares = 0;
    for (unsigned i = 0; i < views->len; i++)
        shares += g_array_index(views, struct rank_view, i).has_share;
    if (shares >= watch->slow_ranks_shares) {
        watch->slow_ranks_shares = shares;
        json_decref(watch->slow_ranks);
        watch->slow_ranks = wait_json_slow_ranks(json_object_get(evidence, "ranks"), views);
    }
    json_object_update(evidence, watch->slow_ranks);
}

/* It adds the slow ranks too, and returns the views of all ranks. */
static GArray *add_other_nodes(struct watch *watch, json_t *evidence, enum head_stacks stacks)
{
    const json_t *nodes = head_details(watch->head, stacks);
    int rank;
    /* With part of the job out of sight, the ranks that we see may not be the ones to blame. */
    GArray *views =
        nodes ? details_merge(evidence, roles_is_plain(watch->roles, &rank) ? NULL : watch->summary, nodes,
                              stands_still(watch) && !(watch->whole->reasons & REASONS_ELSEWHERE))
              : g_array_new(FALSE, FALSE, sizeof(struct rank_view));
    for (unsigned i = 0; !nodes && watch->summary && i < watch->summary->ranks->len; i++) {
        struct rank_view view = with_share(watch, *summary_rank(watch->summary, i));
        g_array_append_val(views, view);
    }
    add_slow_ranks(watch, evidence, views);
    return views;
}

static void add_wait_graph(const struct watch *watch, json_t *evidence, const GArray *views)
{
    g_auto(TracedJob) job = tracing_read(watch, views);
    if (job.blocks->len > 0)
        json_object_set_new(evidence, "traced", json_true());
    if (job.graph)
        wait_json_add_graph(evidence, job.graph);
}

static char *key_of_rank(const json_t *rank)
{
    return g_strdup_printf("%lld %lld", json_integer_value(json_object_get(rank, "rank")),
                           json_integer_value(json_object_get(rank, "pid")));
}

json_t *watch_json_now(struct watch *watch)
{
    g_autoptr(GHashTable) children = newest_children(watch->tree);
    json_t *evidence = evidence_of_node(watch, children);
    mark_suspects(watch, evidence);
    g_array_unref(add_other_nodes(watch, evidence, HEAD_NO_STACKS));
    json_t *ranks = json_object_get(evidence, "ranks");
    for (size_t i = 0; watch->places && i < json_array_size(ranks); i++) {
        g_autofree char *key = key_of_rank(json_array_get(ranks, i));
        json_t *where = json_object_get(watch->places, key);
        if (where)
            json_object_set(json_array_get(ranks, i), "where", where);
    }
    return evidence;
}

void watch_json_update_slow_ranks(struct watch *watch)
{
    int64_t now_us = g_get_monotonic_time();
    if (!watch->is_traced || watch->whole == watch->summary || now_us < watch->slow_ranks_due_us)
        return;
    watch->slow_ranks_due_us = now_us + (now_us - watch->started_us) / SLOW_RANKS_UPDATES_IN_THE_AGE;
    json_decref(watch_json_now(watch));
}

json_t *watch_json_places(const json_t *evidence)
{
    const json_t *ranks = json_object_get(evidence, "ranks");
    json_t *places = json_object();
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        g_autofree char *key = key_of_rank(json_array_get(ranks, i));
        json_object_set(places, key, json_object_get(json_array_get(ranks, i), "where"));
    }
    return places;
}

json_t *watch_json_of_past(const struct watch *watch)
{
    const struct statistics *statistics = &watch->judge.statistics;
    json_t *longest = json_pack("{so}", "silence", json_seconds(statistics->longest_silence_us));
    for (enum window window = WINDOW_DEADLOCK; window < WINDOW_NEVER; window++)
        json_object_set_new(longest, rules_window_name(window), json_seconds(statistics->longest_us[window]));
    json_t *reasons = json_object();
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        if (statistics->strongest_us[reason] > 0)
            json_object_set_new(reasons, rules_reason_name(reason),
                                json_seconds(statistics->strongest_us[reason]));
    return json_pack("{so so so so}", "program", json_text(*watch->program ? watch->program : NULL),
                     "timeline", timeline_to_json(watch->timeline), "longest", longest, "reasons", reasons);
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
        for (size_t k = own; call && k < json_array_size(stack); k++) {
            const json_t *frame = json_array_get(stack, k);
            const char *key = json_object_get(frame, "python") ? "line" : "offset";
            g_string_append_printf(site, " %lld", json_integer_value(json_object_get(frame, key)));
        }
        if (call && !json_get_text(rank, "where"))
            return json_null();
        if (call)
            json_object_set_new(sites, site->str, json_true());
    }
    g_autofree char *text = json_dumps(sites, JSON_SORT_KEYS);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return json_object_size(sites) > 0 ? json_stringn(digest, 16) : json_null();
}

struct describing {
    const struct watch *watch;
    struct events *events;
    int64_t deadline_us;
    int waits;
    int children;
    int64_t loading_us; /* more time for the first stack */
};

/* Returns where the thread stood, which is PLACE_UNKNOWN if its stack could not be read. */
static struct stack_sample describe_thread(struct describing *describing, int pid, int tid, json_t *entry)
{
    const struct watch *watch = describing->watch;
    bool in_mpi = json_get_text(entry, "call") != NULL;
    int64_t patience_us = describing->deadline_us - g_get_monotonic_time();
    struct stack_sample seen = {.place = PLACE_UNKNOWN};
    if (patience_us <= 0)
        return seen;
    g_autofree char *wait = !in_mpi && describing->waits++ < MOST_WAITS
                                ? wait_text(pid, tid, watch->tree, sampler_sockets(watch->sampler))
                                : NULL;
    g_autofree char *printable = wait ? text_printable(wait, -1) : NULL;
    json_object_set_new(entry, "waits_on", json_text(printable));
    const struct exchange *answer =
        stack_probe_describe(watch->stack_probe, pid, tid, in_mpi, patience_us + describing->loading_us);
    if (answer) {
        stack_json_add(entry, answer);
        seen = answer->stack_sample;
    }
    if (answer && describing->loading_us) {
        describing->loading_us = 0;
        describing->deadline_us = g_get_monotonic_time() + STACKS_PATIENCE_US;
    }
    events_wait(describing->events, 0);
    return seen;
}

/* Of a pool's workers, such as a data loader's, the one that stands in the user's code. */
static json_t *describe_busy_worker(struct describing *describing, const struct member *rank)
{
    const GPtrArray *members = proctree_members(describing->watch->tree);
    for (unsigned i = 0; i < members->len && describing->children < MOST_CHILDREN_SEARCHED; i++) {
        const struct member *member = members->pdata[i];
        const struct member *parent = proctree_parent(describing->watch->tree, member);
        /* A fork server may stand between them. */
        if (!parent || (parent != rank && proctree_parent(describing->watch->tree, parent) != rank))
            continue;
        g_autoptr(json_t) child = process_to_json(&member->row);
        describing->children++;
        describe_thread(describing, member->row.pid, member->row.pid, child);
        if (stack_json_is_in_own_code(child))
            return g_steal_pointer(&child);
    }
    return NULL;
}

static void describe(struct describing *describing, const struct rank_view *rank, json_t *entry)
{
    json_t *child = json_object_get(entry, "child");
    int child_pid = (int)json_integer_value(json_object_get(child, "pid"));
    struct stack_sample seen = describe_thread(describing, rank->pid, rank->tid, entry);
    /* While one rank works, the others' stacks are not sampled. One sample shows a call, but not a wait. */
    if (rank->status == RANK_UNKNOWN && seen.place == PLACE_MPI)
        json_object_set_new(entry, "doing", json_sprintf("in %s", *seen.call ? seen.call : "MPI"));
    if (!child_pid || json_get_text(entry, "call"))
        return;
    json_t *worker = stack_json_is_in_python(entry)
                         ? describe_busy_worker(describing, proctree_find(describing->watch->tree, rank->pid))
                         : NULL;
    if (worker)
        json_object_set_new(entry, "child", worker);
    else
        describe_thread(describing, child_pid, child_pid, child);
}

/* A script whose launches have ended is none of the ranks, but it is what the job waits for. */
static json_t *script_to_json(struct describing *describing, GHashTable *children)
{
    const GPtrArray *members = proctree_members(describing->watch->tree);
    int rank;
    if (!describing->watch->whole || !describing->watch->whole->only_script || members->len == 0 ||
        roles_is_plain(describing->watch->roles, &rank))
        return json_null();
    const struct proctable_row *row = &((struct member *)members->pdata[0])->row;
    struct rank_view view = {
        .pid = row->pid, .tid = row->pid, .status = row->stopped ? RANK_STOPPED : RANK_ASLEEP};
    json_t *entry = rank_to_json(&view, children);
    if (!stands_still(describing->watch))
        json_object_set_new(entry, "doing", json_string("working"));
    describe(describing, &view, entry);
    return entry;
}

static json_t *evidence_with_stacks(struct watch *watch, struct events *events, int64_t loading_us)
{
    g_autoptr(GHashTable) children = newest_children(watch->tree);
    json_t *evidence = evidence_of_node(watch, children);
    const json_t *ranks = json_object_get(evidence, "ranks");
    struct describing describing = {watch, events, g_get_monotonic_time() + STACKS_PATIENCE_US,
                                    0,     0,      loading_us};
    mark_suspects(watch, evidence);
    for (int suspects = 1; suspects >= 0; suspects--) {
        for (unsigned i = 0; i < json_array_size(ranks); i++) {
            const struct rank_view *rank = summary_rank(watch->summary, i);
            json_t *entry = json_array_get(ranks, i);
            if (rank->status != RANK_GONE && json_is_true(json_object_get(entry, "suspect")) == suspects)
                describe(&describing, rank, entry);
        }
    }
    mark_suspects(watch, evidence);
    json_object_set_new(evidence, "script", script_to_json(&describing, children));
    g_autoptr(GArray) views = add_other_nodes(watch, evidence, loading_us ? HEAD_FINAL_STACKS : HEAD_STACKS);
    if (!watch->partial && stands_still(watch))
        add_wait_graph(watch, evidence, views);
    json_object_set_new(evidence, "finalized", json_boolean(watch->whole && watch->whole->finalized));
    json_object_set_new(evidence, "place", place_of(json_object_get(evidence, "ranks")));
    return evidence;
}

json_t *watch_json_with_stacks(struct watch *watch, struct events *events)
{
    return evidence_with_stacks(watch, events, 0);
}

json_t *watch_json_final(struct watch *watch, struct events *events)
{
    return evidence_with_stacks(watch, events, LOADING_PATIENCE_US);
}
