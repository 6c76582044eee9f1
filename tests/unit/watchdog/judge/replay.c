/* Real jobs, captured with `yawatch --capture` under the scenarios' short windows, replayed through the
 * judge. The last rounds of a capture can be repeated for hours. */

#include "src/base/duration.h"
#include "tests/unit/unit.h"
#include "watchdog/evidence/activity.h"
#include "watchdog/judge/judge.h"
#include "watchdog/report/capture.h"

#define HOURS(count) ((count)*3600 * SECOND_US)

static const struct policy short_windows = {2 * SECOND_US,  3 * SECOND_US, 5 * SECOND_US,
                                            14 * SECOND_US, DURATION_OFF,  DURATION_OFF};

struct replay {
    json_t *rounds;
    const json_t *round;
    GHashTable *looks_used; /* by thread */
    bool blind;
    bool without_breakpoints;
    struct sample sample;
    struct activity *activity;
    struct judge judge;
    const struct summary *summary;
    struct ruling ruling;
    unsigned notices;
};

static int64_t number(const json_t *list, size_t index)
{
    return json_integer_value(json_array_get(list, index));
}

static void inspect(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct sample *sample)
{
}

/* The round's looks at this thread in turn, and then its last again. */
static struct stack_sample look(void *context, G_GNUC_UNUSED int pid, int tid)
{
    struct replay *replay = context;
    struct stack_sample seen = {.place = replay->blind ? PLACE_DENIED : PLACE_UNKNOWN};
    int skip = GPOINTER_TO_INT(g_hash_table_lookup(replay->looks_used, GINT_TO_POINTER(tid)));
    g_hash_table_insert(replay->looks_used, GINT_TO_POINTER(tid), GINT_TO_POINTER(skip + 1));
    const json_t *looks = json_object_get(replay->round, "looks");
    for (size_t i = 0; !replay->blind && skip >= 0 && i < json_array_size(looks); i++) {
        const json_t *state = json_array_get(json_array_get(looks, i), 1);
        if (number(state, 0) != tid)
            continue;
        seen = (struct stack_sample){.place = number(state, 1),
                                     .return_address = number(state, 2),
                                     .frame = number(state, 3),
                                     .known_registers = number(state, 4),
                                     .memory_hash = number(state, 5),
                                     .path_hash = number(state, 6)};
        for (size_t k = 0; k < CALLER_REGISTERS; k++)
            seen.registers[k] = number(state, 7 + k);
        g_strlcpy(seen.call, json_string_value(json_array_get(json_array_get(looks, i), 0)),
                  sizeof seen.call);
        skip--;
    }
    return seen;
}

static enum breakpoint_state breakpoint(void *context, G_GNUC_UNUSED int pid, int tid,
                                        G_GNUC_UNUSED uint64_t address)
{
    const struct replay *replay = context;
    const json_t *breakpoints = json_object_get(replay->round, "traps");
    for (size_t i = 0; !replay->without_breakpoints && i < json_array_size(breakpoints); i++)
        if (number(json_array_get(breakpoints, i), 0) == tid)
            return number(json_array_get(breakpoints, i), 1);
    return BREAKPOINT_UNAVAILABLE;
}

static void load_sample(struct sample *sample, const json_t *round)
{
    const json_t *s = json_object_get(round, "sample"), *o = json_object_get(round, "output"), *entry;
    *sample = (struct sample){number(s, 0),
                              g_array_set_size(sample->processes, 0),
                              g_array_set_size(sample->threads, 0),
                              {number(o, 0), number(o, 1), number(o, 2), number(o, 3), number(o, 4),
                               number(o, 5), number(o, 6), number(o, 7), number(o, 8)},
                              .unseen = number(s, 1),
                              .tcp_bytes = number(s, 2),
                              .retransmitting = number(s, 3),
                              .fabric_busy = number(s, 4)};
    size_t i;
    unsigned threads = 0;
    json_array_foreach (json_object_get(round, "processes"), i, entry) {
        int64_t v[16];
        for (size_t k = 0; k < G_N_ELEMENTS(v); k++)
            v[k] = number(entry, k);
        struct process_sample process = {(int)v[0],
                                         v[1],
                                         v[2],
                                         (int)v[3],
                                         (int)v[4],
                                         (int)v[5],
                                         v[6],
                                         v[7],
                                         v[8],
                                         v[9],
                                         v[10],
                                         v[11],
                                         v[12],
                                         v[13],
                                         v[14],
                                         threads,
                                         v[15],
                                         number(entry, 16),
                                         number(entry, 17)};
        threads += process.thread_count;
        g_array_append_val(sample->processes, process);
    }
    json_array_foreach (json_object_get(round, "threads"), i, entry) {
        struct thread_sample thread = {(int)number(entry, 0), (int)number(entry, 1), number(entry, 2),
                                       number(entry, 3),      number(entry, 4),      number(entry, 5)};
        g_array_append_val(sample->threads, thread);
    }
}

static struct replay open_replay(const char *name)
{
    g_autofree char *path = g_strdup_printf(SRCDIR "/tests/fixtures/captures/%s.jsonl", name);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? g_strchomp(text) : "", "\n", 0);
    struct replay replay = {.rounds = json_array(), .looks_used = g_hash_table_new(NULL, NULL)};
    for (char **line = lines; *line; line++)
        json_array_append_new(replay.rounds, json_loads(*line, 0, NULL));
    CU_ASSERT(json_array_size(replay.rounds) > 5);
    CU_ASSERT_EQUAL(json_integer_value(json_object_get(json_array_get(replay.rounds, 0), "format")),
                    CAPTURE_FORMAT);
    replay.sample.processes = g_array_new(FALSE, FALSE, sizeof(struct process_sample));
    replay.sample.threads = g_array_new(FALSE, FALSE, sizeof(struct thread_sample));
    replay.activity = activity_new(judge_pace(&short_windows));
    return replay;
}

static void close_replay(struct replay *replay)
{
    json_decref(replay->rounds);
    g_hash_table_unref(replay->looks_used);
    g_array_unref(replay->sample.processes);
    g_array_unref(replay->sample.threads);
    activity_free(replay->activity);
}

static void judge_round(struct replay *replay)
{
    g_hash_table_remove_all(replay->looks_used);
    replay->summary = activity_update(replay->activity, &replay->sample,
                                      &(struct probes){inspect, NULL, look, breakpoint, replay});
    replay->ruling = judge_update(&replay->judge, replay->summary);
    replay->notices |= replay->ruling.notices;
}

static enum verdict play(struct replay *replay, const struct policy *policy)
{
    for (size_t i = 0; i < json_array_size(replay->rounds) && replay->ruling.verdict == VERDICT_NONE; i++) {
        replay->round = json_array_get(replay->rounds, i);
        load_sample(&replay->sample, replay->round);
        if (i == 0)
            replay->judge = judge_start(policy, replay->sample.now_us);
        judge_round(replay);
    }
    return replay->ruling.verdict;
}

/* The job stays as last captured, and its running threads keep running. */
static enum verdict prolong(struct replay *replay, int64_t duration_us)
{
    for (int64_t passed_us = 0; passed_us < duration_us && replay->ruling.verdict == VERDICT_NONE;
         passed_us += SECOND_US) {
        replay->sample.now_us += SECOND_US;
        for (unsigned p = 0; p < replay->sample.processes->len; p++) {
            struct process_sample *process = sample_process(&replay->sample, p);
            for (unsigned t = 0; t < process->thread_count; t++) {
                struct thread_sample *thread = sample_thread(&replay->sample, process, t);
                thread->run_us += thread->state == 'R' ? SECOND_US : 0;
                process->cpu_us += thread->state == 'R' ? SECOND_US : 0;
            }
        }
        judge_round(replay);
    }
    return replay->ruling.verdict;
}

TEST(captured_jobs_get_their_verdicts)
{
    static const struct {
        const char *name;
        enum verdict verdict;
        int suspect;
    } cases[] = {{"skipped-collective", VERDICT_DEADLOCK, 1},
                 {"asleep-in-init", VERDICT_STALL, 2},
                 {"poll-forever", VERDICT_STALL, -1},
                 {"big-broadcast", VERDICT_NONE, -1},
                 {"locked-file", VERDICT_NONE, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct replay replay = open_replay(cases[i].name);
        CU_ASSERT_EQUAL(play(&replay, &short_windows), cases[i].verdict);
        for (unsigned k = 0; k < replay.summary->ranks->len; k++)
            CU_ASSERT_EQUAL(summary_rank(replay.summary, k)->suspect, (int)k == cases[i].suspect);
        close_replay(&replay);
    }
}

TEST(counters_alone_name_the_rank_that_is_idle_while_the_others_doze)
{
    struct replay replay = open_replay("asleep-in-init");
    replay.blind = replay.without_breakpoints = true;
    play(&replay, &short_windows);
    CU_ASSERT_EQUAL(replay.ruling.pending, VERDICT_STALL);
    for (unsigned k = 0; k < replay.summary->ranks->len; k++)
        CU_ASSERT_EQUAL(summary_rank(replay.summary, k)->suspect, k == 2);
    close_replay(&replay);
}

TEST(a_ten_hour_stall_is_reaped_at_ten_hours)
{
    struct policy patient = short_windows;
    patient.slow_us = HOURS(10);
    struct replay replay = open_replay("locked-file");
    CU_ASSERT_EQUAL(play(&replay, &patient), VERDICT_NONE);
    CU_ASSERT_EQUAL(prolong(&replay, HOURS(11)), VERDICT_STALL);
    CU_ASSERT_EQUAL(replay.ruling.excuse, EXCUSE_STORAGE);
    CU_ASSERT(replay.ruling.quiet_us >= HOURS(10) && replay.ruling.quiet_us < HOURS(10) + 3 * SECOND_US);
    close_replay(&replay);
}

TEST(the_same_deadlock_is_only_warned_of_without_ptrace_or_breakpoints)
{
    for (int blind = 0; blind <= 1; blind++) {
        struct replay replay = open_replay("skipped-collective");
        replay.blind = blind;
        replay.without_breakpoints = true;
        play(&replay, &short_windows);
        CU_ASSERT_EQUAL(prolong(&replay, HOURS(3)), VERDICT_NONE);
        CU_ASSERT_EQUAL(replay.ruling.unseen, blind ? UNSEEN_PTRACE : UNSEEN_BREAKPOINT);
        CU_ASSERT(replay.notices & NOTICE_UNSEEN);
        close_replay(&replay);
    }
}
