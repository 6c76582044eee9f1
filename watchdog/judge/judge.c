#include "watchdog/judge/judge.h"

#include "watchdog/evidence/thresholds.h"
#include "watchdog/judge/reasons.h"
#include "watchdog/judge/warnings.h"

struct deadline {
    enum verdict verdict;
    enum window window; /* WINDOW_NONE for a limit */
    int64_t window_us;
    int64_t due_us;
};

/* What a round's reasons come to. */
struct finding {
    reason_set standing; /* those that count in this situation */
    enum reason reason;  /* the strongest */
    enum window window;
};

struct judge judge_start(const struct policy *policy, int64_t now_us)
{
    return (struct judge){.policy = *policy, .started_us = now_us, .output_us = now_us};
}

static void shift(int64_t *clock_us, int64_t gap_us)
{
    *clock_us += *clock_us ? gap_us : 0;
}

void judge_skip(struct judge *judge, int64_t gap_us)
{
    int64_t *clocks[] = {&judge->started_us, &judge->output_us,        &judge->quiet_us,   &judge->still_us,
                         &judge->error_us,   &judge->snoozed_until_us, &judge->cut_off_us, &judge->reason_us};
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++)
        shift(clocks[i], gap_us);
    for (enum window window = 0; window < WINDOW_COUNT; window++)
        shift(&judge->clocks_us[window], gap_us);
    for (enum reason reason = 0; reason < REASON_COUNT; reason++)
        shift(&judge->recurrences[reason].last_us, gap_us);
}

void judge_start_over(struct judge *judge, int64_t now_us)
{
    *judge = (struct judge){.policy = judge->policy,
                            .statistics = judge->statistics,
                            .started_us = judge->started_us,
                            .output_us = now_us,
                            .cleared_us = now_us + ENDING_US,
                            .done_cleared_us = now_us,
                            .output = judge->output,
                            .last = judge->last};
}

void judge_snooze(struct judge *judge, int64_t until_us)
{
    judge->snoozed_until_us = until_us;
    judge->halfway_windows = 0;
}

static void keep_since(int64_t *since_us, bool holds, int64_t now_us)
{
    *since_us = !holds ? 0 : *since_us ? *since_us : now_us;
}

static enum situation update_situation(struct judge *judge, const struct summary *whole, reason_set reasons)
{
    const struct output_sample *output = &whole->output;
    /* Work was done at some time in the round, so only the round's start is clearly after an error. The first
     * round has no start. */
    if ((reasons & REASONS_WORK) && whole->since_us < whole->now_us)
        judge->cleared_us = MAX(judge->cleared_us, whole->since_us - ENDING_US);
    /* The error still names the cause if the script ends now, but not once it has started another launch. */
    if (whole->launch_ended)
        judge->launch_ended_us = whole->now_us + ENDING_US;
    if (whole->program_ended)
        judge->program_ended_us = whole->now_us + ENDING_US;
    int64_t ended_us = MAX(judge->launch_ended_us, whole->error_is_live ? 0 : judge->program_ended_us);
    /* A program ends only outside a launch, so a rank that is new beside it is the script itself. */
    if (whole->new_ranks && !whole->program_ended) {
        judge->cleared_us = MAX(judge->cleared_us, MIN(ended_us, whole->since_us));
        ended_us = judge->launch_ended_us = judge->program_ended_us = 0;
    }
    if (whole->restarted)
        judge->cleared_us = MAX(judge->cleared_us, whole->now_us);
    /* A script may go on to another run, which can hang before its own last line. */
    if (((reasons & REASONS(OUTPUT)) && output->novel_us > output->done_us + ENDING_US) ||
        (whole->new_ranks && judge->output.done_us))
        judge->done_cleared_us = MAX(judge->done_cleared_us, MIN(output->done_us, whole->since_us));
    judge->output = *output;
    int64_t past_us = MAX(judge->cleared_us, ended_us);
    keep_since(&judge->error_us, output->error_us > past_us, whole->now_us);
    return output->done_us > judge->done_cleared_us          ? SITUATION_DONE
           : !judge->error_us || !judge->policy.heeds_errors ? SITUATION_PLAIN
           : output->sure_error_us > past_us                 ? SITUATION_ERROR
                                                             : SITUATION_DOUBTFUL_ERROR;
}

/* Windows of equal length are told apart only so that one of them can be named. */
static bool is_shorter(const struct policy *policy, enum window first, enum window second)
{
    int64_t difference_us = policy->windows_us[first] - policy->windows_us[second];
    return difference_us < 0 || (difference_us == 0 && first < second);
}

static struct finding apply_rules(const struct policy *policy, reason_set reasons, enum situation situation)
{
    struct finding finding = {0};
    for (const struct rule *rule = rules; rule < rules + rules_count; rule++) {
        reason_set present = rule->reasons & reasons;
        enum window window = rule->windows[situation];
        /* A nap tells more than that the job is idle, even if its window is the shorter. */
        if (finding.standing & REASONS(NAP))
            present &= ~REASONS(IDLE);
        if (!present || window == WINDOW_NONE)
            continue;
        /* An error only ever shortens the wait. */
        if (is_shorter(policy, rule->windows[SITUATION_PLAIN], window))
            window = rule->windows[SITUATION_PLAIN];
        finding.standing |= present;
        if (is_shorter(policy, finding.window, window)) {
            finding.reason = reason_first(present);
            finding.window = window;
        }
    }
    return finding;
}

static void update_clocks(struct judge *judge, const struct summary *whole, const struct finding *finding)
{
    int64_t now_us = whole->now_us;
    for (enum window window = WINDOW_DEADLOCK; window < WINDOW_NEVER; window++)
        keep_since(&judge->clocks_us[window], !is_shorter(&judge->policy, window, finding->window), now_us);
    bool still = !(finding->standing & (REASONS_MOVING | REASONS(GPU)));
    bool quiet = still && !(finding->standing & REASONS_WORK);
    keep_since(&judge->still_us, still, now_us);
    keep_since(&judge->quiet_us, quiet, now_us);
    bool sees_the_rest = !(finding->standing & REASONS_BLIND & ~REASONS_ELSEWHERE);
    keep_since(&judge->cut_off_us, quiet && whole->node_unreachable && sees_the_rest, now_us);
    bool held_up = whole->output.reader_blocked || whole->output.file_stuck;
    judge->output_us = MAX(judge->output_us, held_up ? now_us : whole->output.counted_us);
}

static struct deadline after(enum verdict verdict, enum window window, int64_t since_us, int64_t window_us)
{
    return since_us && window_us < DURATION_OFF
               ? (struct deadline){verdict, window, window_us, since_us + window_us}
               : (struct deadline){VERDICT_NONE, WINDOW_NONE, DURATION_OFF, DURATION_OFF};
}

static struct deadline sooner(struct deadline first, struct deadline second)
{
    return second.due_us < first.due_us ? second : first;
}

static void note_recurrence(struct judge *judge, enum reason reason, int64_t now_us)
{
    struct recurrence *recurrence = &judge->recurrences[reason];
    if (judge->still_us && recurrence->last_us >= judge->still_us)
        *recurrence = (struct recurrence){now_us, MAX(recurrence->pause_us, now_us - recurrence->last_us)};
    else
        *recurrence = (struct recurrence){now_us, 0};
}

/* A side thread that acts now and then holds the clocks between its acts too, as far as its past pauses let
 * anyone foresee. One act, as at a script's start, foretells no other. */
static void name_reason(struct judge *judge, const struct finding *finding, int64_t now_us)
{
    const struct policy *policy = &judge->policy;
    bool recurs = REASON_BIT(judge->reason) & REASONS_NOW_AND_THEN;
    note_recurrence(judge, finding->reason, now_us);
    if (recurs && judge->still_us && is_shorter(policy, finding->window, judge->window) &&
        now_us - judge->reason_us <
            MIN(policy->windows_us[finding->window] / 2, 2 * judge->recurrences[judge->reason].pause_us))
        return;
    judge->reason = finding->reason;
    judge->window = finding->window;
    judge->reason_us = now_us;
}

static struct deadline first_deadline(const struct judge *judge, enum verdict verdict, bool done)
{
    const struct policy *policy = &judge->policy;
    struct deadline deadline = after(VERDICT_LOST, WINDOW_NONE, judge->cut_off_us, policy->lost_after_us);
    deadline = sooner(deadline, after(done ? VERDICT_COMPLETED : VERDICT_SILENCE, WINDOW_NONE,
                                      judge->output_us, policy->silence_us));
    for (enum window window = WINDOW_DEADLOCK; window < WINDOW_NEVER; window++)
        if (!is_shorter(policy, window, judge->window))
            deadline = sooner(deadline,
                              after(verdict, window, judge->clocks_us[window], policy->windows_us[window]));
    deadline.due_us = MAX(deadline.due_us, judge->snoozed_until_us);
    return deadline;
}

static void keep_longest(int64_t *longest_us, int64_t since_us, int64_t now_us)
{
    *longest_us = MAX(*longest_us, since_us ? now_us - since_us : 0);
}

static void keep_statistics(struct judge *judge, const struct summary *whole, const struct finding *finding)
{
    struct statistics *statistics = &judge->statistics;
    enum window window = finding->window;
    int64_t now_us = whole->now_us;
    keep_longest(&statistics->longest_us[window], judge->clocks_us[window], now_us);
    if (window == WINDOW_DEADLOCK && judge->error_us)
        keep_longest(&statistics->longest_us[WINDOW_AFTER_ERROR],
                     MAX(judge->error_us, judge->clocks_us[window]), now_us);
    if (window == WINDOW_DEADLOCK || window == WINDOW_AFTER_ERROR)
        keep_longest(&statistics->longest_us[WINDOW_STALL], judge->clocks_us[WINDOW_STALL], now_us);
    keep_longest(&statistics->longest_silence_us, judge->output_us, now_us);
}

static void note_sign(struct judge *judge, const struct summary *whole, reason_set reasons)
{
    struct sign_of_life life = {whole->main_sign, false, whole->now_us};
    if (!life.sign.kind && (reasons & REASONS(GPU)))
        life.sign = (struct sign){.kind = REASON_GPU};
    if (!life.sign.kind)
        life = (struct sign_of_life){whole->side_sign, true, whole->now_us};
    if (!life.sign.kind && (reasons & REASONS(REPEATED_LINES)))
        life.sign = (struct sign){.kind = REASON_REPEATED_LINES};
    /* Between its heavy spells, a light sign would not explain why the job is spared. */
    bool is_outweighed =
        judge->reason == REASON_HEAVY_SIDE_ACTIVITY && !(reasons & REASONS(HEAVY_SIDE_ACTIVITY));
    if (life.sign.kind && !is_outweighed)
        judge->last = life;
}

struct ruling judge_update(struct judge *judge, const struct summary *whole)
{
    int64_t now_us = whole->now_us;
    reason_set reasons = reasons_derive(whole);
    judge->deadlock_is_proven &= !(reasons & REASONS_MOVING);
    if (judge->deadlock_is_proven)
        reasons &= ~REASONS(UNSEEN_TRANSFER);
    enum situation situation = update_situation(judge, whole, reasons);
    struct finding finding = apply_rules(&judge->policy, reasons, situation);
    update_clocks(judge, whole, &finding);
    name_reason(judge, &finding, now_us);
    note_sign(judge, whole, finding.standing);
    judge->statistics.strongest_us[judge->reason] += now_us - whole->since_us;
    /* A hang after the job's last line is no part of a healthy run. */
    if (situation != SITUATION_DONE)
        keep_statistics(judge, whole, &finding);
    bool all_held = reasons & REASONS(HELD);
    enum verdict verdict = situation == SITUATION_DONE && finding.window != WINDOW_SLOW ? VERDICT_COMPLETED
                           : all_held && finding.window != WINDOW_SLOW                  ? VERDICT_DEADLOCK
                                                                                        : VERDICT_STALL;
    struct deadline stuck = first_deadline(judge, verdict, situation == SITUATION_DONE);
    struct deadline deadline =
        sooner(stuck, after(VERDICT_TIME_LIMIT, WINDOW_NONE, judge->started_us, judge->policy.time_us));
    bool is_due = deadline.due_us < DURATION_OFF;
    struct ruling ruling = {.verdict = deadline.due_us <= now_us ? deadline.verdict : VERDICT_NONE,
                            .pending = is_due ? deadline.verdict : VERDICT_NONE,
                            .due_in_us = is_due ? MAX(deadline.due_us - now_us, 0) : DURATION_OFF,
                            .window_us = deadline.window_us,
                            .quiet_us = judge->quiet_us ? now_us - judge->quiet_us : 0,
                            .still_us = judge->still_us ? now_us - judge->still_us : 0,
                            .silent_us = now_us - judge->output_us,
                            .cleared_us = judge->cleared_us,
                            .reason = judge->reason,
                            .window = judge->window,
                            .unseen = judge->quiet_us ? reason_first(finding.standing & REASONS_BLIND)
                                                      : REASON_NONE,
                            .last = judge->last,
                            .counts_progress_lines = judge->policy.has_progress_pattern,
                            .waits_outside_mpi = whole->waits_outside_mpi,
                            .has_ranks = !whole->only_script,
                            .suspect = is_due && deadline.verdict != VERDICT_TIME_LIMIT &&
                                       deadline.due_us - now_us <= deadline.window_us / 2};
    ruling.notices = warnings_due(judge, &ruling, deadline.window, judge->error_us || all_held);
    return ruling;
}
