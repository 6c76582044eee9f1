#include "src/record/rerun.h"

#include "src/base/duration.h"

#define SECOND_RERUN_DELAY_US (2 * SECOND_US)
#define LONGEST_DELAY_US (300 * SECOND_US)

static const char *place_of_causeless_deadlock(const struct result *result)
{
    return result->verdict == VERDICT_DEADLOCK && result->cause == CAUSE_NONE ? result->place : NULL;
}

static bool deadlock_repeats(const GPtrArray *results)
{
    const char *place = place_of_causeless_deadlock(results->pdata[results->len - 1]);
    for (unsigned i = 0; place && i + 1 < results->len; i++)
        if (g_strcmp0(place, place_of_causeless_deadlock(results->pdata[i])) == 0)
            return true;
    return false;
}

struct rerun rerun_decide(const GPtrArray *results, int64_t retries)
{
    unsigned count = results->len;
    if (count == 0 || count > retries)
        return (struct rerun){0};
    const struct result *last = results->pdata[count - 1];
    if (!result_allows_rerun(last)) {
        if (!verdict_allows_rerun(last->verdict, CAUSE_NONE, false))
            return (struct rerun){0};
        return (struct rerun){.refusal = last->finalized
                                             ? "every rank had reached MPI_Finalize, so the work is done"
                                             : "the same error would come back"};
    }
    if (deadlock_repeats(results))
        return (struct rerun){.refusal =
                                  "two attempts deadlocked in the same place, which is a bug in the program"};
    if (last->unkept)
        return (struct rerun){.refusal = "it would overwrite output that could not be kept"};
    int64_t delay_us = count == 1 ? 0 : SECOND_RERUN_DELAY_US << MIN(count - 2, 16);
    return (struct rerun){.wanted = true, .delay_us = MIN(delay_us, LONGEST_DELAY_US)};
}
