#include "tests/replay/replay.h"

#include <string.h>

#include "src/base/duration.h"
#include "watchdog/recorder/calls.h"

#define FIELD(name) to.name = number(list, next++);

static int64_t number(const json_t *list, size_t index)
{
    return json_integer_value(json_array_get(list, index));
}

static const json_t *part(const struct replay *replay, const char *key)
{
    return json_object_get(replay->round, key);
}

static bool is_format_1(const struct replay *replay)
{
    return json_integer_value(part(replay, "format")) == 1;
}

static struct output_sample read_output(const json_t *list)
{
    struct output_sample to = {0};
    size_t next = 0;
    CAPTURE_OUTPUT(FIELD)
    return to;
}

static struct thread_sample read_thread(const json_t *list)
{
    struct thread_sample to = {0};
    size_t next = 0;
    CAPTURE_THREAD(FIELD)
    if (json_is_string(json_array_get(list, next)))
        g_strlcpy(to.name, json_string_value(json_array_get(list, next)), sizeof to.name);
    for (unsigned call = 1; call < RECORDED_COUNT; call++)
        if (g_strcmp0(json_string_value(json_array_get(list, next + 1)), recorded_rows[call].name) == 0)
            to.recorded_call = call;
    return to;
}

static struct process_sample read_process(const json_t *list, unsigned first_thread)
{
    struct process_sample to = {.first_thread = first_thread};
    size_t next = 0;
    CAPTURE_PROCESS(FIELD)
    return to;
}

static struct python_place read_python(const json_t *list)
{
    struct python_place to = {0};
    size_t next = 0;
    CAPTURE_PYTHON(FIELD)
    return to;
}

static struct digest read_digest(const json_t *list)
{
    struct digest digest = {0};
    digest_from_json(list, &digest);
    return digest;
}

/* It had one reason for missing evidence, and counted I/O and TCP for whole processes and jobs. */
static void upgrade_format_1(struct sample *sample, const json_t *list)
{
    static const reason_set unseen[] = {0,
                                        REASONS(UNSEEN_BREAKPOINT),
                                        REASONS(UNSEEN_STACK),
                                        REASONS(UNSEEN_PTRACE),
                                        REASONS(UNSEEN_DEBUGGER),
                                        REASONS(UNSEEN_COUNTERS),
                                        REASONS(UNSEEN_RANKS),
                                        REASONS(UNSEEN_REMOTE),
                                        REASONS(UNSEEN_NODE)};
    int64_t tcp_bytes = number(list, 2);
    sample->reasons = unseen[number(list, 1)];
    sample->is_part = false;
    sample->output.counted_us = MAX(sample->output.novel_us, sample->output.repeat_us);
    for (unsigned i = 0; i < sample->processes->len; i++) {
        struct process_sample *process = sample_process(sample, i);
        sample_thread(sample, process, 0)->read = process->read;
        sample_thread(sample, process, 0)->written = process->written;
        process->tcp_bytes = process->role == ROLE_RANK ? tcp_bytes : 0;
        tcp_bytes -= process->tcp_bytes;
    }
}

static void load_sample(struct replay *replay)
{
    struct sample to = {.processes = g_array_set_size(replay->sample.processes, 0),
                        .threads = g_array_set_size(replay->sample.threads, 0),
                        .output = read_output(part(replay, "output")),
                        .writers_elsewhere = read_digest(part(replay, "writers")).writers};
    const json_t *list = part(replay, "sample");
    size_t next = 0;
    CAPTURE_SAMPLE(FIELD)
    unsigned threads = 0;
    for (size_t i = 0; i < json_array_size(part(replay, "processes")); i++) {
        struct process_sample process = read_process(json_array_get(part(replay, "processes"), i), threads);
        threads += process.thread_count;
        g_array_append_val(to.processes, process);
    }
    for (size_t i = 0; i < json_array_size(part(replay, "threads")); i++) {
        struct thread_sample thread = read_thread(json_array_get(part(replay, "threads"), i));
        g_array_append_val(to.threads, thread);
    }
    if (is_format_1(replay))
        upgrade_format_1(&to, list);
    replay->sample = to;
}

static void inspect(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct sample *sample)
{
}

static bool times(void *replay, G_GNUC_UNUSED int pid, struct thread_sample *thread)
{
    if (part(replay, "worker"))
        *thread = read_thread(part(replay, "worker"));
    return part(replay, "worker") != NULL;
}

/* The round's samples of this thread in turn, and then its last again. */
static struct stack_sample sample_stack(void *context, G_GNUC_UNUSED int pid, int tid)
{
    struct replay *replay = context;
    struct stack_sample seen = {.place = replay->without_ptrace ? PLACE_DENIED : PLACE_UNKNOWN};
    int skip = GPOINTER_TO_INT(g_hash_table_lookup(replay->samples_used, GINT_TO_POINTER(tid)));
    g_hash_table_insert(replay->samples_used, GINT_TO_POINTER(tid), GINT_TO_POINTER(skip + 1));
    for (size_t i = 0; !replay->without_ptrace && skip >= 0 && i < json_array_size(part(replay, "looks"));
         i++) {
        const json_t *entry = json_array_get(part(replay, "looks"), i);
        const json_t *state = json_array_get(entry, 1);
        if (number(state, 0) != tid)
            continue;
        seen = (struct stack_sample){.place = number(state, 1),
                                     .return_address = number(state, 2),
                                     .frame = number(state, 3),
                                     .known_registers = number(state, 4),
                                     .memory_hash = number(state, 5),
                                     .path_hash = number(state, 6),
                                     .stopped = json_is_true(json_array_get(entry, 2)),
                                     .python = read_python(json_array_get(entry, 3))};
        for (size_t k = 0; k < CALLER_REGISTERS; k++)
            seen.registers[k] = number(state, 7 + k);
        for (size_t k = 0; k < json_array_size(part(replay, "described")); k++)
            seen.described |= number(part(replay, "described"), k) == tid;
        g_strlcpy(seen.call, json_string_value(json_array_get(entry, 0)), sizeof seen.call);
        skip--;
    }
    return seen;
}

static enum breakpoint_state breakpoint(void *context, G_GNUC_UNUSED int pid, int tid,
                                        G_GNUC_UNUSED uint64_t address)
{
    const struct replay *replay = context;
    for (size_t i = 0; !replay->without_breakpoints && i < json_array_size(part(replay, "traps")); i++)
        if (number(json_array_get(part(replay, "traps"), i), 0) == tid)
            return number(json_array_get(part(replay, "traps"), i), 1);
    return BREAKPOINT_UNAVAILABLE;
}

static void load_node(struct node *node, const json_t *entry)
{
    struct node to = *node;
    const json_t *list = json_array_get(entry, 1);
    size_t next = 0;
    CAPTURE_NODE(FIELD)
    to.fresh = to.was_fresh;
    to.digest = read_digest(json_array_get(entry, 2));
    *node = to;
}

static const struct summary *merge_nodes(struct replay *replay)
{
    struct roster to = replay->roster;
    const json_t *list = json_array_get(part(replay, "roster"), 0);
    size_t next = 0;
    CAPTURE_ROSTER(FIELD)
    replay->roster = to;
    for (size_t i = 0; i < json_array_size(part(replay, "nodes")); i++) {
        const json_t *entry = json_array_get(part(replay, "nodes"), i);
        if (i == to.nodes->len)
            roster_add(&replay->roster, json_string_value(json_array_get(entry, 0)), NULL);
        load_node(to.nodes->pdata[i], entry);
    }
    /* The head's own reasons are found anew. Only its count of ranks is taken as captured. */
    struct digest captured = read_digest(json_array_get(part(replay, "roster"), 1));
    struct digest own = digest_of_summary(replay->summary);
    own.has_unfollowed_work = captured.has_unfollowed_work;
    own.accounted = captured.accounted;
    own.size = captured.size;
    if (memcmp(captured.statuses, (int[RANK_STATUS_COUNT]){0}, sizeof captured.statuses) == 0)
        memset(own.statuses, 0, sizeof own.statuses);
    replay->node_rounds++;
    return roster_merge(&replay->roster, replay->summary, &own, to.step_pending);
}

static void judge_round(struct replay *replay, const json_t *quick)
{
    const struct probes probes = {inspect, times, sample_stack, breakpoint, replay};
    struct output_sample output = read_output(json_array_get(quick, 1));
    g_hash_table_remove_all(replay->samples_used);
    const struct summary *summary =
        quick ? activity_quick_check(replay->activity, number(quick, 0), &output,
                                     json_is_true(json_array_get(quick, 2)), &probes)
              : NULL;
    replay->quick_rounds += summary != NULL;
    if (!summary && part(replay, "sample"))
        summary = activity_update(replay->activity, &replay->sample, json_is_true(part(replay, "resting")),
                                  &probes);
    replay->summary = summary ? summary : replay->summary;
    replay->ruling =
        judge_update(&replay->judge, part(replay, "nodes") ? merge_nodes(replay) : replay->summary);
    replay->notices |= replay->ruling.notices;
}

struct replay replay_open(const char *path)
{
    struct replay replay = {.policy = policy_of_span(5 * SECOND_US),
                            .rounds = json_array(),
                            .samples_used = g_hash_table_new(NULL, NULL),
                            .sample.processes = g_array_new(FALSE, FALSE, sizeof(struct process_sample)),
                            .sample.threads = g_array_new(FALSE, FALSE, sizeof(struct thread_sample)),
                            .roster = roster_start(0)};
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? g_strchomp(text) : "", "\n", 0);
    for (char **line = lines; *line; line++)
        json_array_append_new(replay.rounds, json_loads(*line, 0, NULL));
    replay.round = json_array_get(replay.rounds, 0);
    struct policy *policy = &replay.policy;
    policy->windows_us[WINDOW_DEADLOCK] = 2 * SECOND_US;
    policy->windows_us[WINDOW_AFTER_ERROR] = 3 * SECOND_US;
    policy->windows_us[WINDOW_SLOW] = 14 * SECOND_US;
    const json_t *limits = part(&replay, "limits");
    if (limits)
        *policy = (struct policy){
            {0}, number(limits, 1), number(limits, 2), number(limits, 3), .heeds_errors = number(limits, 4)};
    for (size_t i = 0; limits && i < WINDOW_COUNT; i++)
        policy->windows_us[i] = number(part(&replay, "windows"), i);
    return replay;
}

void replay_close(struct replay *replay)
{
    json_decref(replay->rounds);
    g_hash_table_unref(replay->samples_used);
    g_array_unref(replay->sample.processes);
    g_array_unref(replay->sample.threads);
    roster_clear(&replay->roster);
    if (replay->activity)
        activity_free(replay->activity);
}

enum verdict replay_play(struct replay *replay, bool to_the_end)
{
    replay->activity = activity_new(policy_pace(&replay->policy));
    replay->judge =
        judge_start(&replay->policy, number(part(replay, is_format_1(replay) ? "sample" : "limits"), 0));
    for (size_t i = 0; i < json_array_size(replay->rounds) && (to_the_end || !replay->ruling.verdict); i++) {
        replay->round = json_array_get(replay->rounds, i);
        if (part(replay, "started_over"))
            judge_start_over(&replay->judge, json_integer_value(part(replay, "started_over")));
        judge_skip(&replay->judge, json_integer_value(part(replay, "skipped")));
        replay->judge.snoozed_until_us = json_integer_value(part(replay, "snoozed_until"));
        replay->judge.deadlock_is_proven = part(replay, "proven") != NULL;
        if (part(replay, "sample"))
            load_sample(replay);
        judge_round(replay, part(replay, "quick"));
        replay->differences +=
            !is_format_1(replay) &&
            (g_strcmp0(json_get_text(replay->round, "reason"), rules_reason_name(replay->ruling.reason)) !=
                 0 ||
             g_strcmp0(json_get_text(replay->round, "verdict"), verdict_name(replay->ruling.verdict)) != 0);
    }
    return replay->ruling.verdict;
}

enum verdict replay_prolong(struct replay *replay, int64_t duration_us)
{
    for (int64_t passed_us = 0; passed_us < duration_us && !replay->ruling.verdict; passed_us += SECOND_US) {
        replay->sample.now_us += SECOND_US;
        for (unsigned p = 0; p < replay->sample.processes->len; p++) {
            struct process_sample *process = sample_process(&replay->sample, p);
            for (unsigned t = 0; t < process->thread_count; t++) {
                struct thread_sample *thread = sample_thread(&replay->sample, process, t);
                thread->run_us += thread->state == 'R' ? SECOND_US : 0;
                process->cpu_us += thread->state == 'R' ? SECOND_US : 0;
            }
        }
        judge_round(replay, NULL);
    }
    return replay->ruling.verdict;
}
