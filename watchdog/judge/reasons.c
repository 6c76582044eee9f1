#include "watchdog/judge/reasons.h"

bool reasons_all_held(const struct summary *whole)
{
    const int64_t *statuses = whole->statuses;
    return statuses[RANK_HELD] > 0 &&
           statuses[RANK_HELD] + statuses[RANK_FINALIZE] == summary_live_ranks(whole);
}

static bool some_rank_waits(const struct summary *whole)
{
    for (enum rank_status status = 0; status < RANK_STATUS_COUNT; status++)
        if (summary_in_mpi(status) && whole->statuses[status] > 0)
            return true;
    return false;
}

static reason_set meaning_of_side_activity(const struct summary *whole)
{
    /* Ranks that were not examined, or are out of sight, may be waiting. */
    bool all_known = !(whole->reasons & (REASONS_PRESUMED | REASONS_BLIND));
    return reasons_all_held(whole)                ? REASONS(HELD_WITH_SIDE_ACTIVITY)
           : all_known && !some_rank_waits(whole) ? REASONS(SIDE_WORK)
                                                  : REASONS(SIDE_ACTIVITY);
}

reason_set reasons_derive(const struct summary *whole)
{
    const int64_t *statuses = whole->statuses;
    int64_t live = summary_live_ranks(whole);
    reason_set reasons = whole->reasons;
    if (reasons & REASONS(SIDE_ACTIVITY))
        reasons = (reasons & ~REASONS(SIDE_ACTIVITY)) | meaning_of_side_activity(whole);
    /* A message needs two ranks, and one to a rank that is held would show there. */
    int64_t free =
        live - statuses[RANK_HELD] - statuses[RANK_STOPPED] - statuses[RANK_INIT] - statuses[RANK_FINALIZE];
    if (free < 2)
        reasons &= ~(REASONS(UNWATCHED_CALLS) | REASONS(UNSEEN_CALLS));
    /* One wait of the others for their GPUs bounds whatever a sleeping rank's GPU may be doing. */
    if ((reasons & REASONS(GPU_WAIT)) && statuses[RANK_WORKING] + statuses[RANK_UNKNOWN] == 0)
        reasons &= ~REASONS(GPU);
    if (reasons_all_held(whole))
        return (reasons & ~REASONS(REPEATED_LINES)) | REASONS(HELD);
    reasons = (reasons & ~REASONS_MAY_RELEASE) | whole->script_excuses;
    if (live > 0 && statuses[RANK_INIT] == live && statuses[RANK_GONE] == 0)
        reasons |= REASONS(INIT);
    if (whole->finalized)
        reasons |= REASONS(FINALIZE);
    return reasons | REASONS(IDLE);
}
