#include "watchdog/nodes/head.h"

#include <string.h>

#include "src/base/duration.h"
#include "watchdog/nodes/requests.h"
#include "watchdog/nodes/routes.h"

#define MOST_NAMED 4
#define STACKS_PATIENCE_US (8 * SECOND_US)
/* For a node that may first have to load large libraries. */
#define LOADING_PATIENCE_US (35 * SECOND_US)
#define DETAILS_EVERY_US SECOND_US
#define POLL_US (5 * MILLISECOND_US)
#define ROUNDS_UNDER_WAY 3
/* A report lists no more ranks than about this. */
#define MOST_LISTED 4096

struct head {
    const struct session *session;
    struct events *events;
    struct scanner *scanner;
    struct roster roster;
    struct routes *routes;
    GHashTable *pending;   /* the nodes whose answer we are waiting for */
    GHashTable *troubles;  /* by node: why it cannot be seen */
    GHashTable *suspended; /* the nodes that the scheduler is stopping, or has stopped */
    char *program;
    char *untraced_because;
    GPtrArray *notes; /* where the nodes' go, while we wait for them */
    json_t *details;
    int64_t details_us;
    int64_t round;
    int64_t notes_question;
    int launch; /* the newest that uses ssh, or 0 */
    int64_t launch_round;
    bool launch_showed_ranks;
    bool used_ssh;
    unsigned ended;
    bool warned;
    char *warning;

    bool observes;
    char *const *own_files;
    struct head_observed observed;
    const struct node *script_node; /* the one that has told of a lone script, or NULL */
};

/* A thousand nodes without yawatch get one warning, not a thousand. */
static void on_trouble(struct node *node, char *why, bool lasting, void *context)
{
    struct head *head = context;
    if (lasting && !head->warned)
        head->warning =
            g_strdup_printf("cannot watch %s: %s. The job runs on, but will not be reaped as stuck",
                            node ? node->name : "the allocation's nodes", why);
    head->warned |= lasting;
    if (!node)
        g_hash_table_remove_all(head->suspended);
    head->observed.failures += !node;
    g_hash_table_insert(head->troubles, node, why);
}

static void quote_error(struct head *head, const struct node *node, const json_t *error, int64_t now_us)
{
    if (!json_get_text(error, "text") || !json_get_text(error, "source"))
        return;
    if (head->own_files &&
        g_strv_contains((const char *const *)head->own_files, json_get_text(error, "source")))
        return;
    g_autofree char *source = g_strdup_printf("%s:%s", node->name, json_get_text(error, "source"));
    uint64_t line = (uint64_t)json_integer_value(json_object_get(error, "line"));
    scanner_quote(head->scanner, source, line, json_get_text(error, "text"), now_us);
    if (json_get_text(error, "reason"))
        scanner_quote(head->scanner, source, line + 1, json_get_text(error, "reason"), now_us);
}

static void note_observed(struct head *head, const struct node *node, const json_t *facts)
{
    struct head_observed *observed = &head->observed;
    json_int_t scope = json_integer_value(json_object_get(facts, "yama"));
    observed->traced |= json_is_true(json_object_get(facts, "traced"));
    observed->yama_scope = (int)CLAMP(scope, observed->yama_scope, 3);
    if (json_is_true(json_object_get(facts, "script")))
        head->script_node = node;
    else if (head->script_node == node)
        head->script_node = NULL;
}

static void on_round_message(struct head *head, struct node *node, json_t *message)
{
    int64_t now_us = g_get_monotonic_time();
    roster_hear(&head->roster, node, json_object_get(message, "digest"), now_us);
    g_hash_table_remove(head->troubles, node);
    quote_error(head, node, json_object_get(message, "error"), now_us);
    note_observed(head, node, json_object_get(message, "observed"));
    if (!head->program)
        head->program = g_strdup(json_get_text(message, "program"));
    if (!head->untraced_because && json_get_text(message, "untraced"))
        head->untraced_because =
            g_strdup_printf("on %s, %.200s", node->name, json_get_text(message, "untraced"));
}

static void on_notes(struct head *head, struct node *node, const json_t *texts)
{
    if (!head->notes || !g_hash_table_remove(head->pending, node))
        return;
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        gsize size;
        guchar *block = g_base64_decode(text ? text : "", &size);
        g_ptr_array_add(head->notes, g_bytes_new_take(block, size));
    }
}

static void on_message(struct node *node, json_t *message, void *context)
{
    struct head *head = context;
    if (!message) {
        node->garbled = true;
        g_hash_table_remove(head->pending, node);
        g_hash_table_remove(head->suspended, node);
    } else if (json_is_true(json_object_get(message, "suspended"))) {
        g_hash_table_add(head->suspended, node);
    } else if (json_is_false(json_object_get(message, "suspended"))) {
        g_hash_table_remove(head->suspended, node);
    } else if (json_object_get(message, "ended")) {
        head->ended += (unsigned)json_integer_value(json_object_get(message, "ended"));
        node->digest.processes = (int)json_integer_value(json_object_get(message, "survivors"));
        g_hash_table_remove(head->pending, node);
    } else if (json_is_object(json_object_get(message, "details"))) {
        json_object_set(head->details, node->name, json_object_get(message, "details"));
        if (json_is_true(json_object_get(message, "stacks")))
            g_hash_table_remove(head->pending, node);
    } else if (json_object_get(message, "sampled")) {
        g_hash_table_remove(head->pending, node);
    } else if (json_object_get(message, "notes")) {
        /* A late answer to an earlier question would be out of date. */
        if (json_integer_value(json_object_get(message, "question")) == head->notes_question)
            on_notes(head, node, json_object_get(message, "notes"));
    } else {
        on_round_message(head, node, message);
    }
}

struct head *head_new(const struct session *session, struct events *events, struct scanner *scanner,
                      struct pace pace)
{
    struct head *head = g_new(struct head, 1);
    *head = (struct head){.session = session,
                          .events = events,
                          .scanner = scanner,
                          .roster = roster_start(2 * pace.alive_us + 2 * SECOND_US),
                          .suspended = g_hash_table_new(NULL, NULL),
                          .pending = g_hash_table_new(NULL, NULL),
                          .troubles = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          .details = json_object()};
    head->routes =
        routes_new(session, events, &head->roster, (struct routes_listener){on_message, on_trouble, head});
    return head;
}

void head_free(struct head *head)
{
    routes_free(head->routes);
    g_hash_table_unref(head->suspended);
    g_hash_table_unref(head->pending);
    g_hash_table_unref(head->troubles);
    roster_clear(&head->roster);
    g_free(head->program);
    g_free(head->untraced_because);
    json_decref(head->details);
    g_free(head->warning);
    g_free(head);
}

void head_observe(struct head *head, const GPtrArray *plan, char *const *own_files)
{
    head->observes = true;
    head->own_files = own_files;
    routes_fix_plan(head->routes, plan);
}

struct head_observed head_observed(const struct head *head)
{
    return head->observed;
}

const char *head_link_trouble(const struct head *head)
{
    return g_hash_table_lookup(head->troubles, NULL);
}

void head_listen(struct head *head)
{
    routes_listen(head->routes);
    GHashTableIter nodes;
    g_hash_table_iter_init(&nodes, head->suspended);
    for (struct node *node; g_hash_table_iter_next(&nodes, (void **)&node, NULL);)
        node->unreachable = false;
}

bool head_is_suspended(const struct head *head)
{
    for (unsigned i = 0; i < head->roster.nodes->len; i++)
        if (!g_hash_table_contains(head->suspended, head->roster.nodes->pdata[i]))
            return false;
    return head->roster.nodes->len > 0;
}

const char *head_program(const struct head *head)
{
    return head->program;
}

void head_count_writes(struct head *head, struct sample *sample)
{
    if (!routes_exist(head->routes))
        return;
    sample->spans_nodes = true;
    sample->writers_elsewhere = head->roster.writers;
    head->roster.writers = (struct writers){0};
    sample->output.bytes += head->roster.output_bytes;
    sample->output.library_lines += head->roster.library_lines;
}

static int most_listed_by_each(const struct head *head)
{
    return (int)MAX(MOST_LISTED / MAX(head->roster.nodes->len, 1), 2);
}

/* Ranks that we cannot find may be at work. Those of a script's earlier launch say nothing of this one's. */
static bool may_have_unseen_ranks(struct head *head, const struct starters *starters)
{
    if (head->launch != starters->ssh_launch) {
        head->launch = starters->ssh_launch;
        head->launch_round = head->round;
        head->launch_showed_ranks = false;
    }
    head->launch_showed_ranks |=
        head->round - head->launch_round > ROUNDS_UNDER_WAY && summary_live_ranks(&head->roster.whole) > 0;
    /* A step's tasks end with their srun, but what an ssh has started may outlive it. */
    head->used_ssh |= starters->hosts->len > 0;
    return starters->allocation || (head->launch && !head->launch_showed_ranks) ||
           (head->used_ssh && !head->roster.ranks_seen);
}

const struct summary *head_merge(struct head *head, const struct summary *local, const struct proctree *tree,
                                 const struct roles *roles)
{
    g_auto(Starters) starters = starters_find(tree, roles);
    routes_update(head->routes, &starters);
    if (!routes_exist(head->routes))
        return local;
    struct digest own = digest_of_summary(local);
    own.has_unfollowed_work = starters.unfollowed || !routes_cover(head->routes, &starters, local->now_us);
    roles_count(roles, &own.accounted, &own.size);
    /* A script around srun is no rank, though we cannot tell that from here. */
    int plain_rank;
    if (roles_is_plain(roles, &plain_rank))
        memset(own.statuses, 0, sizeof own.statuses);
    /* Having no process of its own, such a head has only the output to tell of. */
    if (head->observes)
        own.reasons &= ~REASONS(UNSEEN_COUNTERS);
    const struct summary *whole =
        roster_merge(&head->roster, local, &own, may_have_unseen_ranks(head, &starters));
    if (head->observes)
        head->roster.whole.only_script = head->script_node && summary_live_ranks(whole) == 1;
    bool details = session_keeps_report(head->session) &&
                   local->now_us - head->details_us >= DETAILS_EVERY_US * (1 + head->roster.nodes->len / 100);
    head->details_us = details ? local->now_us : head->details_us;
    routes_tell(
        head->routes,
        json_pack("{ss sI sb sb si}", "do", "round", "round", (json_int_t)++head->round, "rest",
                  (local->reasons & (REASONS_MAIN_THREAD | REASONS(RECENT_WORK))) || head->roster.progress,
                  "search", (whole->reasons & REASONS_ELSEWHERE) != 0, "list",
                  details ? most_listed_by_each(head) : 0),
        true);
    return whole;
}

const struct roster *head_roster(const struct head *head)
{
    return &head->roster;
}

bool head_is_up_to_date(const struct head *head)
{
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        if (node->digest.processes > 0 && node->digest.round < head->round - ROUNDS_UNDER_WAY)
            return false;
    }
    return true;
}

json_t *head_missing_names(const struct head *head)
{
    json_t *names = json_array();
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        if (roster_misses(&head->roster, node, g_get_monotonic_time()))
            json_array_append_new(names, json_string(node->name));
    }
    return names;
}

char *head_describe_missing(const struct head *head)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *why = NULL;
    unsigned count = 0;
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        const char *trouble = g_hash_table_lookup(head->troubles, node);
        if (!roster_misses(&head->roster, node, g_get_monotonic_time()) && !(trouble && !node->heard_us))
            continue;
        if (++count <= MOST_NAMED)
            g_string_append_printf(text, "%s%s", count > 1 ? ", " : "", node->name);
        why = why ? why : trouble;
    }
    if (count > MOST_NAMED)
        g_string_append_printf(text, " and %u more", count - MOST_NAMED);
    return count ? g_strdup_printf("%s cannot be seen (%s)", text->str, why ? why : "no answer") : NULL;
}

/* A head that only observes has no job to see to, so it does not wait in vain or against its user's will. */
static bool gives_up(const struct head *head)
{
    return head->observes &&
           (head->events->interrupted_by || head_is_suspended(head) || !routes_use_scheduler(head->routes));
}

/* Takes over REQUEST. Waits for the nodes that are in sight. */
static void ask_all(struct head *head, json_t *request, int64_t patience_us)
{
    int64_t now_us = g_get_monotonic_time();
    g_hash_table_remove_all(head->pending);
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        struct node *node = head->roster.nodes->pdata[i];
        if (!roster_is_silent(&head->roster, node, head->roster.whole.now_us))
            g_hash_table_add(head->pending, node);
    }
    routes_tell(head->routes, request, false);
    while (g_hash_table_size(head->pending) > 0 && g_get_monotonic_time() < now_us + patience_us &&
           !gives_up(head)) {
        events_wait(head->events, g_get_monotonic_time() + POLL_US);
        head_listen(head);
    }
}

const json_t *head_details(struct head *head, enum head_stacks stacks)
{
    if (!routes_exist(head->routes))
        return NULL;
    if (stacks != HEAD_NO_STACKS) {
        bool is_final = stacks == HEAD_FINAL_STACKS;
        int64_t left_us = head->events->round_limit_us - g_get_monotonic_time();
        json_object_clear(head->details);
        ask_all(head,
                json_pack("{ss si sb}", "do", "stacks", "list", most_listed_by_each(head), "final", is_final),
                is_final ? CLAMP(left_us, STACKS_PATIENCE_US, LOADING_PATIENCE_US) : STACKS_PATIENCE_US);
    }
    return head->details;
}

void head_sample_shares(struct head *head)
{
    ask_all(head, json_pack("{ss}", "do", "shares"), LOADING_PATIENCE_US);
}

void head_read_notes(struct head *head, size_t most_bytes, GPtrArray *blocks)
{
    if (!routes_exist(head->routes))
        return;
    head->notes = blocks;
    ask_all(head,
            json_pack("{ss sI sI}", "do", "notes", "most", (json_int_t)most_bytes, "question",
                      (json_int_t)++head->notes_question),
            STACKS_PATIENCE_US);
    head->notes = NULL;
}

const char *head_untraced_because(const struct head *head)
{
    return head->untraced_because;
}

void head_each_rank(const struct head *head, void (*visit)(const json_t *rank, void *context), void *context)
{
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        if (roster_is_silent(&head->roster, node, head->roster.whole.now_us))
            continue;
        const json_t *ranks = json_object_get(json_object_get(head->details, node->name), "ranks");
        for (size_t k = 0; k < json_array_size(ranks); k++)
            visit(json_array_get(ranks, k), context);
    }
}

void head_skip(struct head *head, int64_t gap_us)
{
    roster_skip(&head->roster, gap_us);
}

void head_pause(struct head *head)
{
    routes_tell(head->routes, json_pack("{ss}", "do", "pause"), false);
}

unsigned head_end(struct head *head, int64_t patience_us, json_t *unconfirmed)
{
    ask_all(head, json_loads(REQUESTS_END, 0, NULL), patience_us);
    for (unsigned i = 0; i < head->roster.nodes->len; i++) {
        const struct node *node = head->roster.nodes->pdata[i];
        if (node->digest.processes > 0)
            json_array_append_new(unconfirmed, json_string(node->name));
    }
    int64_t deadline_us = g_get_monotonic_time() + 2 * SECOND_US;
    while (routes_use_scheduler(head->routes) && g_get_monotonic_time() < deadline_us) {
        events_wait(head->events, g_get_monotonic_time() + POLL_US);
        head_listen(head);
    }
    return head->ended;
}

char *head_take_warning(struct head *head)
{
    return g_steal_pointer(&head->warning);
}
