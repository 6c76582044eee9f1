#include "watchdog/judge/warnings.h"

unsigned warnings_due(struct judge *judge, const struct ruling *ruling, enum window due_window,
                      bool seems_stuck)
{
    const int64_t *windows_us = judge->policy.windows_us;
    const unsigned about_a_spell = NOTICE_HALFWAY | NOTICE_SPARED | NOTICE_UNSEEN;
    bool by_side_work = REASON_BIT(ruling->reason) & REASONS_WORK;
    unsigned due = 0;
    bool moves_again = !judge->still_us || (!judge->quiet_us && !(judge->noticed & NOTICE_SPARED));
    if (moves_again && ((judge->noticed & about_a_spell) || judge->ruled) && !ruling->suspect) {
        due |= NOTICE_RECOVERED;
        judge->noticed &= ~about_a_spell;
        judge->halfway_windows = 0;
        judge->ruled = false;
    }
    if (ruling->suspect && !(judge->halfway_windows >> due_window & 1)) {
        due |= NOTICE_HALFWAY;
        judge->noticed &= ~(unsigned)NOTICE_HALFWAY;
        judge->halfway_windows |= 1U << due_window;
    }
    /* Some jobs always work in side threads, and are told so only once. */
    if (ruling->still_us >= windows_us[WINDOW_STALL] &&
        windows_us[ruling->window] > windows_us[WINDOW_STALL] && !ruling->unseen && !ruling->verdict &&
        !(by_side_work && judge->warned_of_side_work))
        due |= NOTICE_SPARED;
    /* A busy job that we cannot see into is usually just computing, so that gets the longer wait. */
    bool is_known = judge->warned_of_nodes && (REASON_BIT(ruling->unseen) & REASONS_ELSEWHERE);
    if (ruling->unseen && !is_known &&
        ruling->quiet_us >= windows_us[seems_stuck ? WINDOW_DEADLOCK : WINDOW_STALL])
        due |= NOTICE_UNSEEN;
    if (ruling->silent_us < windows_us[WINDOW_SLOW])
        judge->noticed &= ~(unsigned)NOTICE_SILENT;
    else if (!judge->quiet_us)
        due |= NOTICE_SILENT;
    due &= ~judge->noticed;
    judge->noticed |= due & ~(unsigned)NOTICE_RECOVERED;
    judge->warned_of_side_work |= by_side_work && (due & NOTICE_SPARED);
    judge->ruled |= ruling->verdict != VERDICT_NONE && ruling->verdict != VERDICT_TIME_LIMIT;
    return due;
}
