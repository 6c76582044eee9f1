#include "src/record/rerun.h"

#include "src/base/duration.h"
#include "src/record/json.h"
#include "tests/unit/unit.h"

static struct rerun decide(const char *attempts, int retries)
{
    g_autofree char *text = g_strdelimit(g_strdup(attempts), "'", '"');
    g_autoptr(json_t) list = json_loads(text, 0, NULL);
    CU_ASSERT_PTR_NOT_NULL(list);
    g_autoptr(GPtrArray) results = result_list_from_json(list);
    return rerun_decide(results, retries);
}

#define STALL "{'verdict':'stall','cause':'none'}"
#define DEADLOCK(cause, place) "{'verdict':'deadlock','cause':'" cause "','place':'" place "'}"

TEST(only_what_a_rerun_can_cure_is_rerun)
{
    CU_ASSERT(decide("[" STALL "]", 1).wanted);
    CU_ASSERT(decide("[{'verdict':'lost','cause':'none'}]", 1).wanted);
    CU_ASSERT(decide("[{'verdict':'silence','cause':'none'}]", 1).wanted);
    CU_ASSERT(decide("[{'verdict':'failed','cause':'transport'}]", 1).wanted);
    CU_ASSERT(!decide("[{'verdict':'failed','cause':'none'}]", 1).wanted);
    CU_ASSERT(!decide("[{'verdict':'time-limit','cause':'transport'}]", 1).wanted);
    CU_ASSERT(!decide("[{'verdict':'cancelled','cause':'none'}]", 1).wanted);
    CU_ASSERT(!decide("[{'verdict':'stall','cause':'setup'}]", 1).wanted);
    CU_ASSERT(!decide("[{'verdict':'stall','cause':'application'}]", 1).wanted);
    CU_ASSERT(!decide("[{'verdict':'stall','cause':'none','finalized':true}]", 1).wanted);
    CU_ASSERT(!decide("[{'verdict':'stall','cause':'none','unkept':'a full disk'}]", 1).wanted);
    CU_ASSERT(!decide("[" STALL "," STALL "]", 1).wanted);
}

TEST(reruns_after_the_first_back_off)
{
    CU_ASSERT_EQUAL(decide("[" STALL "]", 9).delay_us, 0);
    CU_ASSERT_EQUAL(decide("[" STALL "," STALL "]", 9).delay_us, 2 * SECOND_US);
    CU_ASSERT_EQUAL(decide("[" STALL "," STALL "," STALL "]", 9).delay_us, 4 * SECOND_US);
}

TEST(the_same_deadlock_twice_is_a_bug)
{
    struct rerun twice = decide("[" DEADLOCK("none", "a") "," STALL "," DEADLOCK("none", "a") "]", 9);
    CU_ASSERT(!twice.wanted && twice.refusal);
    CU_ASSERT(decide("[" DEADLOCK("none", "a") "," DEADLOCK("none", "b") "]", 9).wanted);
    CU_ASSERT(decide("[" DEADLOCK("transport", "a") "," DEADLOCK("transport", "a") "]", 9).wanted);
}
