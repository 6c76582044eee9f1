#include "watchdog/judge/judge.h"

#include "src/base/duration.h"
#include "tests/unit/unit.h"

#define MINUTES(count) ((count)*60 * SECOND_US)
#define NEVER (-1)

/* A job that is judged once a second. */
struct trial {
    struct judge judge;
    struct summary summary;
    struct ruling ruling;
    reason_set now_and_then; /* these hold every 20 s */
    int notices[2 * NOTICE_RECOVERED];
};

/* One letter a rank: Held, Polling, Init, Finalize, asleep. */
static void set_ranks(struct trial *trial, const char *ranks)
{
    static const enum rank_status statuses[] = {RANK_HELD, RANK_POLLING, RANK_INIT, RANK_FINALIZE,
                                                RANK_ASLEEP};
    memset(trial->summary.statuses, 0, sizeof trial->summary.statuses);
    for (const char *letter = ranks; *letter; letter++)
        trial->summary.statuses[statuses[strchr("HPIFa", *letter) - "HPIFa"]]++;
    trial->summary.finalized = strspn(ranks, "F") == strlen(ranks);
}

/* OPTIONS are such as "stall=3s nap=1h". */
static struct trial start(const char *ranks, reason_set reasons, const char *options)
{
    g_autoptr(Settings) settings = settings_new();
    g_auto(GStrv) words = g_strsplit_set(options, " =", 0);
    for (char **word = words; word[0] && word[1]; word += 2)
        for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
            if (strcmp(settings_name(setting), word[0]) == 0)
                CU_ASSERT(settings_set(settings, setting, word[1], LAYER_FLAG, "test", NULL));
    struct policy policy = policy_of_settings(settings);
    struct trial trial = {.judge = judge_start(&policy, MINUTES(1)),
                          .summary = {.now_us = MINUTES(1), .reasons = reasons}};
    set_ranks(&trial, ranks);
    return trial;
}

/* The whole seconds before a verdict, or NEVER within DURATION_US. */
static int run(struct trial *trial, int64_t duration_us)
{
    for (int second = 0; second * SECOND_US < duration_us; second++) {
        trial->summary.since_us = trial->summary.now_us;
        trial->summary.now_us += SECOND_US;
        struct summary summary = trial->summary;
        summary.reasons |= second % 20 == 0 ? trial->now_and_then : 0;
        trial->ruling = judge_update(&trial->judge, &summary);
        for (unsigned notice = 1; notice < G_N_ELEMENTS(trial->notices); notice <<= 1)
            trial->notices[notice] += (trial->ruling.notices & notice) != 0;
        if (trial->ruling.verdict != VERDICT_NONE)
            return second;
    }
    return NEVER;
}

static void print_error(struct trial *trial, bool sure)
{
    trial->summary.output.error_us = trial->summary.now_us;
    if (sure)
        trial->summary.output.sure_error_us = trial->summary.now_us;
}

static void work(struct trial *trial, int64_t duration_us)
{
    trial->summary.reasons |= REASONS(COMPUTING);
    CU_ASSERT_EQUAL(run(trial, duration_us), NEVER);
    trial->summary.reasons &= ~REASONS(COMPUTING);
}

struct timing {
    const char *ranks;
    reason_set always;
    reason_set now_and_then;
    const char *options;
    enum situation situation;
    int seconds;
    enum verdict verdict;
};

static void assert_timings(const struct timing *cases, size_t count)
{
    for (const struct timing *row = cases; row < cases + count; row++) {
        struct trial trial = start(row->ranks, row->always, row->options);
        trial.now_and_then = row->now_and_then;
        if (row->situation == SITUATION_DONE)
            trial.summary.output.done_us = trial.summary.now_us;
        else if (row->situation != SITUATION_PLAIN)
            print_error(&trial, row->situation == SITUATION_ERROR);
        int seconds = run(&trial, MINUTES(800));
        g_autofree char *actual =
            g_strdup_printf("row %td: %s at %d", row - cases, verdict_name(trial.ruling.verdict), seconds);
        g_autofree char *expected =
            g_strdup_printf("row %td: %s at %d", row - cases, verdict_name(row->verdict), row->seconds);
        ASSERT_TEXT(actual, expected);
    }
}

TEST(each_reason_gets_its_window)
{
    static const struct timing cases[] = {
        {"HH", 0, 0, "", 0, 60, VERDICT_DEADLOCK},
        {"HF", 0, 0, "", 0, 60, VERDICT_DEADLOCK},
        {"Ha", 0, 0, "", 0, 600, VERDICT_STALL},
        {"PF", 0, 0, "", 0, 600, VERDICT_STALL},
        {"FF", 0, 0, "", 0, 7200, VERDICT_STALL},
        {"II", 0, 0, "", 0, 7200, VERDICT_STALL},
        {"Ia", 0, 0, "", 0, 600, VERDICT_STALL},
        {"HH", REASONS(HELD_WITH_GPU), 0, "", 0, 600, VERDICT_DEADLOCK},
        {"HH", REASONS(STORAGE), 0, "", 0, 7200, VERDICT_STALL},
        {"HH", REASONS(RETRANSMITTING), 0, "", 0, 7200, VERDICT_STALL},
        {"Ha", REASONS(PEER), 0, "", 0, 7200, VERDICT_STALL},
        {"Ha", REASONS(NAP), 0, "", 0, 7200, VERDICT_STALL},
        {"a", 0, REASONS(NAP), "", 0, 7200, VERDICT_STALL},
        {"HH", 0, REASONS(SIDE_ACTIVITY), "", 0, 600, VERDICT_DEADLOCK},
        {"Ha", 0, REASONS(SIDE_ACTIVITY), "", 0, 7200, VERDICT_STALL},
        {"aa", 0, REASONS(SIDE_ACTIVITY), "", 0, NEVER, VERDICT_NONE},
        {"HH", 0, REASONS(HEAVY_SIDE_ACTIVITY), "", 0, NEVER, VERDICT_NONE},
        {"HH", 0, REASONS(REPEATED_LINES), "", 0, 60, VERDICT_DEADLOCK},
        {"aa", 0, REASONS(REPEATED_LINES), "", 0, 7200, VERDICT_STALL},
        {"aa", REASONS(UNWATCHED_CALLS), 0, "", 0, 7200, VERDICT_STALL},
        {"aa", REASONS(UNSEEN_CALLS), 0, "", 0, NEVER, VERDICT_NONE},
        {"Ha", REASONS(UNSEEN_CALLS), 0, "", 0, 600, VERDICT_STALL},
        {"Ha", REASONS(UNWATCHED_CALLS), 0, "", 0, 600, VERDICT_STALL},
        {"Ha", REASONS(GPU), 0, "", 0, NEVER, VERDICT_NONE},
        {"HH", REASONS(UNSEEN_SOCKETS), 0, "", 0, NEVER, VERDICT_NONE},
    };
    assert_timings(cases, G_N_ELEMENTS(cases));
}

TEST(an_error_or_a_last_line_shortens_the_wait)
{
    static const struct timing cases[] = {
        {"Ha", 0, 0, "", SITUATION_ERROR, 60, VERDICT_STALL},
        {"Ha", REASONS(NAP), 0, "", SITUATION_DOUBTFUL_ERROR, 600, VERDICT_STALL},
        {"II", 0, 0, "", SITUATION_DOUBTFUL_ERROR, 60, VERDICT_STALL},
        {"Ha", REASONS(STORAGE), 0, "", SITUATION_DOUBTFUL_ERROR, 7200, VERDICT_STALL},
        {"Ha", REASONS(STORAGE), 0, "", SITUATION_ERROR, 60, VERDICT_STALL},
        {"Ha", REASONS(STORAGE), 0, "after-error=off", SITUATION_ERROR, 7200, VERDICT_STALL},
        {"Ha", 0, REASONS(SIDE_ACTIVITY), "", SITUATION_ERROR, 600, VERDICT_STALL},
        {"aa", 0, REASONS(SIDE_ACTIVITY), "", SITUATION_ERROR, NEVER, VERDICT_NONE},
        {"Ha", REASONS(GPU), 0, "", SITUATION_ERROR, 60, VERDICT_STALL},
        {"HH", REASONS(UNSEEN_BREAKPOINT), 0, "", SITUATION_DOUBTFUL_ERROR, NEVER, VERDICT_NONE},
        {"HH", REASONS(UNSEEN_BREAKPOINT), 0, "", SITUATION_ERROR, 60, VERDICT_DEADLOCK},
        {"HH", REASONS(UNSEEN_PTRACE), 0, "", SITUATION_ERROR, NEVER, VERDICT_NONE},
        {"HH", 0, 0, "after-error=5m", SITUATION_ERROR, 60, VERDICT_DEADLOCK},
        {"HH", 0, 0, "deadlock=5m", SITUATION_ERROR, 60, VERDICT_DEADLOCK},
        {"FF", 0, 0, "", SITUATION_DONE, 60, VERDICT_COMPLETED},
        {"FF", REASONS(STORAGE), 0, "", SITUATION_DONE, 7200, VERDICT_STALL},
    };
    assert_timings(cases, G_N_ELEMENTS(cases));
}

TEST(windows_may_be_set_in_any_order_of_length)
{
    static const struct timing cases[] = {
        {"a", REASONS(NAP), 0, "stall=3s", 0, 3, VERDICT_STALL},
        {"a", REASONS(NAP), 0, "stall=3h", 0, 3 * 3600, VERDICT_STALL},
        {"a", REASONS(NAP), 0, "stall=off", 0, NEVER, VERDICT_NONE},
        {"a", REASONS(NAP), 0, "slow=1h", 0, 3600, VERDICT_STALL},
        {"a", REASONS(NAP), 0, "nap=2m", 0, 120, VERDICT_STALL},
        {"a", 0, 0, "nap=2m", 0, 600, VERDICT_STALL},
        {"a", REASONS(NAP), 0, "nap=12h", 0, 12 * 3600, VERDICT_STALL},
        {"a", REASONS(PEER), 0, "nap=12h", 0, 7200, VERDICT_STALL},
        {"a", REASONS(PEER), REASONS(NAP), "nap=12h", 0, 12 * 3600, VERDICT_STALL},
        {"a", REASONS(NAP), REASONS(PEER), "nap=1h", 0, 7200, VERDICT_STALL},
        {"HH", 0, 0, "stall=3s", 0, 3, VERDICT_DEADLOCK},
        {"HH", 0, 0, "deadlock=5m", 0, 300, VERDICT_DEADLOCK},
        {"HH", 0, 0, "deadlock=off", 0, 600, VERDICT_DEADLOCK},
        {"aa", REASONS(COMPUTING), 0, "silence=3m", 0, 179, VERDICT_SILENCE},
        {"aa", REASONS(COMPUTING), 0, "time=3m", 0, 179, VERDICT_TIME_LIMIT},
    };
    assert_timings(cases, G_N_ELEMENTS(cases));
}

TEST(a_wait_that_ends_leaves_a_whole_window)
{
    struct trial trial = start("HH", REASONS(RETRANSMITTING), "");
    CU_ASSERT_EQUAL(run(&trial, MINUTES(30)), NEVER);
    trial.summary.reasons = 0;
    CU_ASSERT_EQUAL(run(&trial, MINUTES(30)), 60);
}

TEST(a_job_that_is_spared_while_its_main_threads_stands_is_warned_of_once)
{
    static const struct {
        const char *ranks;
        reason_set now_and_then;
        enum reason reason;
        int warnings;
    } cases[] = {{"Ha", REASONS(STORAGE), REASON_STORAGE, 1},
                 {"Ha", REASONS(NAP), REASON_NAP, 1},
                 {"Ha", REASONS(SIDE_ACTIVITY), REASON_SIDE_ACTIVITY, 1},
                 {"aa", REASONS(SIDE_ACTIVITY), REASON_SIDE_WORK, 1},
                 {"HH", REASONS(HEAVY_SIDE_ACTIVITY), REASON_HEAVY_SIDE_ACTIVITY, 1},
                 {"Ha", REASONS(WRITE), REASON_WRITE, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct trial trial = start(cases[i].ranks, 0, "");
        trial.now_and_then = cases[i].now_and_then;
        CU_ASSERT_EQUAL(run(&trial, MINUTES(50) + SECOND_US), NEVER);
        CU_ASSERT_EQUAL(trial.ruling.reason, cases[i].reason);
        CU_ASSERT_EQUAL(trial.notices[NOTICE_SPARED], cases[i].warnings);
        CU_ASSERT_EQUAL(trial.notices[NOTICE_HALFWAY] + trial.notices[NOTICE_RECOVERED], 0);
    }
}

TEST(beside_a_monitor_the_warning_tells_the_true_time_left)
{
    struct trial trial = start("HH", 0, "");
    trial.now_and_then = REASONS(SIDE_ACTIVITY);
    CU_ASSERT_EQUAL(run(&trial, 310 * SECOND_US), NEVER);
    CU_ASSERT(trial.notices[NOTICE_HALFWAY] == 1 && trial.ruling.due_in_us == 291 * SECOND_US);
}

TEST(the_crash_of_a_launcher_that_we_ended_is_no_error_of_the_next_step)
{
    struct trial trial = start("a", 0, "");
    judge_start_over(&trial.judge, trial.summary.now_us);
    CU_ASSERT_EQUAL(run(&trial, SECOND_US), NEVER);
    print_error(&trial, true);
    CU_ASSERT_EQUAL(run(&trial, MINUTES(60)), 599);
}

TEST(an_error_belongs_to_its_launch)
{
    struct trial trial = start("a", REASONS(NAP), "");
    print_error(&trial, true);
    trial.summary.launch_ended = true;
    run(&trial, SECOND_US);
    trial.summary.launch_ended = false;
    CU_ASSERT_EQUAL(run(&trial, MINUTES(30)), NEVER);
    CU_ASSERT(trial.ruling.cleared_us < trial.summary.output.error_us);
    trial.summary.new_ranks = true;
    run(&trial, SECOND_US);
    trial.summary.new_ranks = false;
    CU_ASSERT(trial.ruling.cleared_us >= trial.summary.output.error_us);
    print_error(&trial, true);
    CU_ASSERT_EQUAL(run(&trial, MINUTES(30)), 60);
}

TEST(a_program_that_ends_in_the_scripts_first_round_takes_its_error_along)
{
    struct trial trial = start("a", REASONS(NAP), "");
    print_error(&trial, true);
    trial.summary.output.error_us += 2 * SECOND_US;
    trial.summary.new_ranks = trial.summary.program_ended = true;
    run(&trial, SECOND_US);
    trial.summary.new_ranks = trial.summary.program_ended = false;
    CU_ASSERT_EQUAL(run(&trial, MINUTES(30)), NEVER);
}

TEST(an_error_never_kills_a_job_that_works)
{
    struct trial trial = start("aa", REASONS(COMPUTING), "");
    for (int i = 0; i < 1000; i++) {
        print_error(&trial, true);
        CU_ASSERT_EQUAL(run(&trial, SECOND_US), NEVER);
    }
}

TEST(later_work_clears_an_error_but_a_last_gasp_does_not)
{
    struct trial gasp = start("a", 0, ""), recovered = gasp;
    print_error(&gasp, true);
    print_error(&recovered, true);
    work(&gasp, 2 * SECOND_US);
    work(&recovered, 5 * SECOND_US);
    CU_ASSERT_EQUAL(run(&gasp, MINUTES(60)), 60);
    CU_ASSERT_EQUAL(run(&recovered, MINUTES(60)), 600);
}

TEST(an_error_late_in_a_wait_gets_its_own_window_but_never_a_longer_one)
{
    struct trial early = start("a", 0, ""), late = early;
    run(&early, MINUTES(5));
    run(&late, MINUTES(9) + 30 * SECOND_US);
    print_error(&early, true);
    print_error(&late, true);
    CU_ASSERT_EQUAL(run(&early, MINUTES(60)), 60);
    CU_ASSERT_EQUAL(run(&late, MINUTES(60)), 30);
}

TEST(missing_evidence_warns_once_and_never_kills)
{
    for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
        if (!(REASON_BIT(reason) & REASONS_BLIND))
            continue;
        struct trial trial = start(reason == REASON_UNSEEN_CALLS ? "aa" : "HH", REASON_BIT(reason), "");
        CU_ASSERT_EQUAL(run(&trial, MINUTES(600)), NEVER);
        CU_ASSERT(trial.notices[NOTICE_UNSEEN] == 1 && trial.notices[NOTICE_SPARED] == 0);
        CU_ASSERT_EQUAL(trial.ruling.unseen, reason);
    }
}

TEST(a_node_that_was_said_to_be_out_of_sight_gets_no_second_warning)
{
    struct trial trial = start("HH", REASONS(UNSEEN_NODE), "");
    trial.judge.warned_of_nodes = true;
    CU_ASSERT_EQUAL(run(&trial, MINUTES(60)), NEVER);
    work(&trial, MINUTES(1));
    CU_ASSERT_EQUAL(trial.notices[NOTICE_UNSEEN] + trial.notices[NOTICE_RECOVERED], 0);
}

TEST(suspended_and_snoozed_time_does_not_count)
{
    struct trial trial = start("a", 0, "");
    run(&trial, MINUTES(9));
    trial.summary.now_us += MINUTES(600);
    judge_skip(&trial.judge, MINUTES(600));
    CU_ASSERT_EQUAL(run(&trial, MINUTES(60)), 60);
    judge_snooze(&trial.judge, trial.summary.now_us + MINUTES(30));
    CU_ASSERT_EQUAL(run(&trial, MINUTES(60)), 1799);
}

TEST(a_last_line_no_longer_counts_once_a_main_thread_prints_on)
{
    struct trial trial = start("FF", REASONS(OUTPUT), "");
    trial.summary.output.done_us = trial.summary.now_us;
    run(&trial, 10 * SECOND_US);
    trial.summary.output.novel_us = trial.summary.now_us;
    run(&trial, SECOND_US);
    trial.summary.reasons = 0;
    CU_ASSERT(run(&trial, MINUTES(600)) == 7200 && trial.ruling.verdict == VERDICT_STALL);
}

TEST(the_longest_spell_is_kept_for_each_window)
{
    struct trial trial = start("HH", 0, "");
    CU_ASSERT_EQUAL(run(&trial, 41 * SECOND_US), NEVER);
    set_ranks(&trial, "aa");
    work(&trial, MINUTES(1));
    CU_ASSERT_EQUAL(run(&trial, 301 * SECOND_US), NEVER);
    work(&trial, MINUTES(1));
    trial.summary.reasons = REASONS(STORAGE);
    CU_ASSERT_EQUAL(run(&trial, 901 * SECOND_US), NEVER);
    trial.summary.reasons = 0;
    work(&trial, MINUTES(1));
    print_error(&trial, true);
    CU_ASSERT_EQUAL(run(&trial, 21 * SECOND_US), NEVER);
    const struct statistics *statistics = &trial.judge.statistics;
    CU_ASSERT_EQUAL(statistics->longest_us[WINDOW_DEADLOCK], 40 * SECOND_US);
    CU_ASSERT_EQUAL(statistics->longest_us[WINDOW_STALL], 300 * SECOND_US);
    CU_ASSERT_EQUAL(statistics->longest_us[WINDOW_SLOW], 900 * SECOND_US);
    CU_ASSERT_EQUAL(statistics->longest_us[WINDOW_AFTER_ERROR], 20 * SECOND_US);
    CU_ASSERT_EQUAL(statistics->longest_silence_us, 1444 * SECOND_US);
    CU_ASSERT_EQUAL(statistics->strongest_us[REASON_COMPUTING], MINUTES(3));
}

TEST(a_wait_for_a_gpu_is_warned_of_at_stall_and_reaped_at_slow)
{
    struct trial trial = start("HH", REASONS(GPU_WAIT) | REASONS(HELD_WITH_GPU), "");
    CU_ASSERT_EQUAL(run(&trial, MINUTES(11)), NEVER);
    CU_ASSERT_EQUAL(trial.notices[NOTICE_SPARED], 1);
    CU_ASSERT_EQUAL(run(&trial, MINUTES(120)), 109 * 60);
    trial = start("HH", REASONS(GPU_WAIT) | REASONS(HELD_WITH_GPU), "");
    print_error(&trial, true);
    CU_ASSERT_EQUAL(run(&trial, MINUTES(120)), 60);
}

TEST(a_rank_with_a_gpu_open_works_unless_it_sleeps_while_others_wait_for_theirs)
{
    struct trial trial = start("Ha", REASONS(GPU_WAIT) | REASONS(GPU), "");
    CU_ASSERT_EQUAL(run(&trial, MINUTES(200)), 120 * 60);
    trial = start("Ha", REASONS(GPU), "");
    CU_ASSERT_EQUAL(run(&trial, MINUTES(200)), NEVER);
    trial = start("H", REASONS(GPU_WAIT) | REASONS(GPU), "");
    trial.summary.statuses[RANK_WORKING] = 1;
    CU_ASSERT_EQUAL(run(&trial, MINUTES(200)), NEVER);
}

TEST(an_agents_restart_is_no_hang)
{
    struct trial trial = start("", REASONS(RENDEZVOUS), "");
    print_error(&trial, true);
    CU_ASSERT_EQUAL(run(&trial, MINUTES(9)), NEVER);
    set_ranks(&trial, "aa");
    trial.summary.reasons = REASONS(RANKS_CHANGED);
    trial.summary.restarted = true;
    run(&trial, SECOND_US);
    trial.summary.reasons = REASONS(NAP);
    trial.summary.restarted = false;
    CU_ASSERT_EQUAL(run(&trial, MINUTES(100)), NEVER);
}

TEST(side_activity_is_named_between_its_acts_only_once_it_has_recurred)
{
    struct trial trial = start("a", REASONS(GPU_WAIT), "");
    trial.now_and_then = REASONS(HEAVY_SIDE_ACTIVITY);
    CU_ASSERT_EQUAL(run(&trial, 19 * SECOND_US), NEVER);
    CU_ASSERT_EQUAL(trial.ruling.reason, REASON_GPU_WAIT);
    CU_ASSERT_EQUAL(run(&trial, 19 * SECOND_US), NEVER);
    CU_ASSERT_EQUAL(trial.ruling.reason, REASON_HEAVY_SIDE_ACTIVITY);
    trial.now_and_then = 0;
    CU_ASSERT_EQUAL(run(&trial, MINUTES(1)), NEVER);
    CU_ASSERT_EQUAL(trial.ruling.reason, REASON_GPU_WAIT);
}
