/* Real jobs, captured with `yawatch --capture` under the scenarios' short windows. The last round of a
 * capture can be repeated for hours. */
#include "tests/replay/replay.h"

#include "src/base/duration.h"
#include "tests/unit/unit.h"
#include "watchdog/judge/suspects.h"

#define HOURS(count) ((count)*3600 * SECOND_US)

static struct replay open_fixture(const char *name)
{
    g_autofree char *path = g_strdup_printf(SRCDIR "/tests/fixtures/captures/%s.jsonl", name);
    struct replay replay = replay_open(path);
    CU_ASSERT(json_array_size(replay.rounds) > 5);
    return replay;
}

static void assert_suspect(const struct replay *replay, int suspect)
{
    suspects_mark(replay->summary->ranks);
    for (unsigned k = 0; k < replay->summary->ranks->len; k++)
        CU_ASSERT_EQUAL(summary_rank(replay->summary, k)->suspect, (int)k == suspect);
}

TEST(captures_of_format_1_get_their_verdicts)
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
        struct replay replay = open_fixture(cases[i].name);
        CU_ASSERT_EQUAL(replay_play(&replay, false), cases[i].verdict);
        assert_suspect(&replay, cases[i].suspect);
        replay_close(&replay);
    }
}

TEST(a_capture_of_format_2_gets_its_verdict_from_quick_checks_and_two_nodes)
{
    struct replay replay = open_fixture("monitor-on-two-nodes");
    CU_ASSERT_EQUAL(replay_play(&replay, false), VERDICT_DEADLOCK);
    CU_ASSERT_EQUAL(replay.ruling.reason, REASON_HELD_WITH_SIDE_ACTIVITY);
    CU_ASSERT(replay.quick_rounds > 0 && replay.node_rounds > 0);
    replay_close(&replay);
}

TEST(a_capture_of_format_3_shows_a_python_loop_to_poll)
{
    struct replay replay = open_fixture("python-polls");
    CU_ASSERT_EQUAL(replay_play(&replay, false), VERDICT_STALL);
    CU_ASSERT_EQUAL(summary_rank(replay.summary, 0)->status, RANK_POLLING);
    replay_close(&replay);
}

TEST(counters_alone_name_the_rank_that_is_idle_while_the_others_doze)
{
    struct replay replay = open_fixture("asleep-in-init");
    replay.without_ptrace = replay.without_breakpoints = true;
    replay_play(&replay, false);
    CU_ASSERT_EQUAL(replay.ruling.pending, VERDICT_STALL);
    assert_suspect(&replay, 2);
    replay_close(&replay);
}

TEST(a_ten_hour_stall_is_reaped_at_ten_hours)
{
    struct replay replay = open_fixture("locked-file");
    replay.policy.windows_us[WINDOW_SLOW] = HOURS(10);
    CU_ASSERT_EQUAL(replay_play(&replay, false), VERDICT_NONE);
    CU_ASSERT_EQUAL(replay_prolong(&replay, HOURS(11)), VERDICT_STALL);
    CU_ASSERT_EQUAL(replay.ruling.reason, REASON_STORAGE);
    CU_ASSERT(replay.ruling.quiet_us >= HOURS(10) && replay.ruling.quiet_us < HOURS(10) + 3 * SECOND_US);
    replay_close(&replay);
}

TEST(the_same_deadlock_is_only_warned_of_without_ptrace_or_breakpoints)
{
    for (int without_ptrace = 0; without_ptrace <= 1; without_ptrace++) {
        struct replay replay = open_fixture("skipped-collective");
        replay.without_ptrace = without_ptrace;
        replay.without_breakpoints = true;
        replay_play(&replay, false);
        CU_ASSERT_EQUAL(replay_prolong(&replay, HOURS(3)), VERDICT_NONE);
        CU_ASSERT_EQUAL(replay.ruling.unseen,
                        without_ptrace ? REASON_UNSEEN_PTRACE : REASON_UNSEEN_BREAKPOINT);
        CU_ASSERT(replay.notices & NOTICE_UNSEEN);
        replay_close(&replay);
    }
}
