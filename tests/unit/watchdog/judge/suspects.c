#include "watchdog/judge/suspects.h"

#include "tests/unit/unit.h"

/* One letter a rank: Barrier, the same by another path, Recv, a receive at the first path, Polling, Finalize,
 * asleep, dozing, stopped, gone. */
static void assert_suspects(const char *ranks, const char *expected)
{
    static const enum rank_status statuses[] = {RANK_HELD,     RANK_HELD,   RANK_HELD,   RANK_POLLING,
                                                RANK_FINALIZE, RANK_ASLEEP, RANK_DOZING, RANK_STOPPED,
                                                RANK_GONE,     RANK_HELD};
    static const char letters[] = "BbRPFadsgr";
    g_autoptr(GArray) views = g_array_new(FALSE, FALSE, sizeof(struct rank_view));
    for (const char *letter = ranks; *letter; letter++) {
        struct rank_view view = {.status = statuses[strchr(letters, *letter) - letters],
                                 .call = {g_ascii_toupper(*letter)},
                                 .path = *letter == 'r' ? 'B' : *letter};
        g_array_append_val(views, view);
    }
    suspects_mark(views);
    g_autofree char *marks = g_strdup(ranks);
    for (unsigned i = 0; i < views->len; i++)
        marks[i] = g_array_index(views, struct rank_view, i).suspect ? '^' : '.';
    ASSERT_TEXT(marks, expected);
}

TEST(suspects_are_those_that_the_others_wait_for)
{
    static const char *const cases[][2] = {
        {"BRBB", ".^.."}, {"BRBR", "...."}, {"RR", ".."},     {"BRsB", "..^."}, {"dda", "..^"},
        {"aas", "..^"},   {"aaa", "..."},   {"gBB", "^.."},   {"BF", ".^"},     {"PFF", ".^^"},
        {"aFF", "^.."},   {"FFF", "..."},   {"dBB", "^.."},   {"ddd", "..."},   {"daB", ".^."},
        {"BbB", ".^."},   {"Bb", ".."},     {"bBBR", "...^"}, {"s", "^"},       {"ss", ".."},
        {"a", "."},       {"Brb", "..^"},   {"BBr", "..."}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_suspects(cases[i][0], cases[i][1]);
}
