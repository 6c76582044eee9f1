#include "watchdog/evidence/polling.h"

#include "tests/unit/unit.h"

/* A loop's samples, a letter each: in the Poll, beside it in the same instruction, elsewhere on its line,
 * reading the Clock, on the clock's line, and in other code. Returns how many of the last 300 show work. */
static int count_work(const char *first, const char *loop)
{
    static const struct stack_sample samples[] = {
        {PLACE_MPI, "MPI_Test", .python = {true, 1, {10}}}, {PLACE_OWN_CODE, .python = {true, 1, {10}}},
        {PLACE_OWN_CODE, .python = {true, 2, {10}}},        {PLACE_CLOCK, .python = {true, 3, {11}}},
        {PLACE_OWN_CODE, .python = {true, 4, {11}}},        {PLACE_OWN_CODE, .python = {true, 5, {12}}}};
    static const char letters[] = "PplCco";
    struct polling polling = {0};
    int work = 0;
    for (size_t i = 0; i < 700; i++) {
        const char *letter = i < strlen(first) ? first + i : loop + i % strlen(loop);
        polling_add(&polling, &samples[strchr(letters, *letter) - letters]);
        work += i >= 400 && polling_shows_work(&polling);
    }
    return work;
}

TEST(what_python_spends_on_making_a_poll_is_no_work)
{
    CU_ASSERT_EQUAL(count_work("", "Ppppppppppppppppllllo"), 0);
    CU_ASSERT_EQUAL(count_work("", "PpplCccco"), 0);
}

TEST(work_between_pythons_polls_shows)
{
    CU_ASSERT(count_work("", "Pppoo") > 100);
    CU_ASSERT(count_work("", "Plllllllll") > 250);
}

TEST(an_instruction_that_no_longer_polls_is_work_again)
{
    CU_ASSERT_EQUAL(count_work("PP", "p"), 300);
}
