#include "watchdog/judge/judge.h"

#include "src/base/duration.h"

/* Progress within this time after an error is the job's last gasp, and does not clear the error. */
#define LAST_GASP_US (2 * SECOND_US)

struct deadline {
    enum verdict verdict;
    int64_t window_us;
    int64_t due_us;
};

static const struct deadline never = {VERDICT_NONE, DURATION_OFF, DURATION_OFF};

struct policy judge_policy(const struct settings *settings)
{
    const struct setting_value *values = settings->values;
    return (struct policy){values[SETTING_DEADLOCK].number,  values[SETTING_AFTER_ERROR].number,
                           values[SETTING_STALL].number,     values[SETTING_SLOW].number,
                           values[SETTING_SILENCE].number,   values[SETTING_TIME].number,
                           values[SETTING_LOST_AFTER].number};
}

struct pace judge_pace(const struct policy *policy)
{
    int64_t window_us =
        MIN(MIN(policy->deadlock_us, policy->after_error_us), MIN(policy->stall_us, policy->slow_us));
    window_us = CLAMP(MIN(window_us, policy->silence_us), 300 * MILLISECOND_US, 120 * SECOND_US);
    int64_t slack_us = MAX(3 * SECOND_US, window_us / 10);
    return (struct pace){.alive_us = MIN(window_us / 4, slack_us * 3 / 10),
                         .quiet_us = MIN(window_us / 15, slack_us / 6),
                         .stack_delay_us = MIN(window_us / 2, slack_us / 2),
                         .window_us = window_us};
}

struct judge judge_start(const struct policy *policy, int64_t now_us)
{
    return (struct judge){.policy = *policy, .started_us = now_us, .output_us = now_us};
}

void judge_skip(struct judge *judge, int64_t gap_us)
{
    int64_t *clocks[] = {&judge->started_us,       &judge->output_us, &judge->quiet_us,     &judge->stuck_us,
                         &judge->still_us,         &judge->held_us,   &judge->unexcused_us, &judge->error_us,
                         &judge->snoozed_until_us, &judge->cut_off_us};
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++)
        *clocks[i] += *clocks[i] ? gap_us : 0;
}

void judge_start_over(struct judge *judge, int64_t now_us)
{
    *judge = (struct judge){.policy = judge->policy,
                            .longest = judge->longest,
                            .started_us = judge->started_us,
                            .output_us = now_us,
                            .cleared_us = now_us + LAST_GASP_US,
                            .done_cleared_us = now_us,
                            .output = judge->output};
}

void judge_snooze(struct judge *judge, int64_t until_us)
{
    judge->snoozed_until_us = until_us;
    judge->noticed &= ~(unsigned)NOTICE_HALFWAY;
}

static void keep_since(int64_t *since_us, bool holds, int64_t now_us)
{
    *since_us = !holds ? 0 : *since_us ? *since_us : now_us;
}

static bool is_done(const struct judge *judge)
{
    return judge->output.done_us > judge->done_cleared_us;
}

static bool sure_error_stands(const struct judge *judge)
{
    return judge->output.sure_error_us > judge->cleared_us;
}

static void update_errors(struct judge *judge, const struct summary *summary, bool repeated)
{
    const struct output_sample *output = &summary->output;
    /* Progress was made at some time in the round, so only the round's start is clearly after an error. */
    if (summary->progress == PROGRESS_SHOWN || (repeated && !summary->all_held))
        judge->cleared_us = MAX(judge->cleared_us, summary->since_us - LAST_GASP_US);
    /* A script may go on to another run, which can hang before its own last line. */
    if (output->novel_us > output->done_us + LAST_GASP_US || (summary->new_ranks && judge->output.done_us))
        judge->done_cleared_us = MAX(judge->done_cleared_us, MIN(output->done_us, summary->since_us));
    judge->output = *output;
    keep_since(&judge->error_us, output->error_us > judge->cleared_us, summary->now_us);
}

/* The excuse that still counts. An error explains a slow start or a bad link, but a line that healthy jobs
 * print says nothing about a wait for storage or a peer. */
static enum excuse valid_excuse(const struct judge *judge, enum excuse excuse)
{
    if (is_done(judge))
        return excuse <= EXCUSE_PEER ? excuse : EXCUSE_NONE;
    if (judge->error_us && judge->policy.after_error_us < DURATION_OFF &&
        (excuse > EXCUSE_INPUT || sure_error_stands(judge)))
        return EXCUSE_NONE;
    return excuse;
}

static struct deadline after(enum verdict verdict, int64_t since_us, int64_t window_us)
{
    return since_us && window_us < DURATION_OFF ? (struct deadline){verdict, window_us, since_us + window_us}
                                                : never;
}

static struct deadline sooner(struct deadline first, struct deadline second)
{
    return second.due_us < first.due_us ? second : first;
}

static struct deadline stuck_deadline(const struct judge *judge, const struct summary *summary,
                                      enum excuse excuse)
{
    const struct policy *policy = &judge->policy;
    bool deadlocked = judge->held_us && !summary->may_wake;
    if (excuse != EXCUSE_NONE)
        return after(VERDICT_STALL, judge->still_us, MAX(policy->slow_us, policy->stall_us));
    struct deadline deadline = after(VERDICT_STALL, judge->unexcused_us, policy->stall_us);
    if (deadlocked)
        deadline = sooner(after(VERDICT_DEADLOCK, judge->held_us, policy->deadlock_us), deadline);
    if (is_done(judge)) {
        deadline = sooner(deadline, after(VERDICT_STALL, judge->unexcused_us, policy->after_error_us));
        deadline.verdict = deadline.verdict == VERDICT_NONE ? VERDICT_NONE : VERDICT_COMPLETED;
        return deadline;
    }
    int64_t since_us = deadlocked ? judge->held_us : judge->unexcused_us;
    if (!judge->error_us || !since_us)
        return deadline;
    /* An error only ever shortens the wait. */
    return sooner(deadline, after(deadlocked ? VERDICT_DEADLOCK : VERDICT_STALL,
                                  MAX(since_us, judge->error_us), policy->after_error_us));
}

/* The verdict waits, up to --slow, until each call that could start a message has been watched. */
static struct deadline await_breakpoints(const struct judge *judge, const struct summary *summary,
                                         struct deadline deadline)
{
    if (summary->may_message && summary->two_are_free) {
        int64_t latest_us = after(VERDICT_STALL, judge->still_us, judge->policy.slow_us).due_us;
        deadline.due_us = MAX(deadline.due_us, MIN(summary->now_us + SECOND_US, latest_us));
    }
    return deadline;
}

static unsigned give_notices(struct judge *judge, const struct ruling *ruling, const struct summary *summary)
{
    const struct policy *policy = &judge->policy;
    const unsigned about_a_spell = NOTICE_HALFWAY | NOTICE_EXCUSED | NOTICE_UNSEEN | NOTICE_DEFERRED;
    unsigned due = 0;
    if (!judge->quiet_us && ((judge->noticed & about_a_spell) || judge->ruled) && !ruling->suspect) {
        due |= NOTICE_RECOVERED;
        judge->noticed &= ~about_a_spell;
        judge->ruled = false;
    }
    if (ruling->suspect)
        due |= NOTICE_HALFWAY;
    if (ruling->deferred)
        due |= NOTICE_DEFERRED;
    if (ruling->excuse != EXCUSE_NONE && judge->still_us &&
        summary->now_us - judge->still_us >= policy->stall_us)
        due |= NOTICE_EXCUSED;
    /* A busy job that we cannot look into is usually just computing, so that gets the longer wait. */
    bool looks_stuck = judge->error_us || summary->all_held;
    if (ruling->unseen != UNSEEN_NOTHING &&
        ruling->quiet_us >= (looks_stuck ? MIN(policy->deadlock_us, policy->stall_us) : policy->stall_us))
        due |= NOTICE_UNSEEN;
    if (ruling->silent_us < policy->slow_us)
        judge->noticed &= ~(unsigned)NOTICE_SILENT;
    else if (!judge->quiet_us)
        due |= NOTICE_SILENT;
    due &= ~judge->noticed;
    judge->noticed |= due & ~(unsigned)NOTICE_RECOVERED;
    return due;
}

static void update_clocks(struct judge *judge, const struct summary *summary, struct ruling *ruling)
{
    int64_t now_us = summary->now_us;
    const struct output_sample *output = &summary->output;
    bool repeated = output->repeat_us > judge->output.repeat_us;
    if (output->reader_blocked || output->file_stuck)
        judge->output_us = now_us;
    judge->output_us = MAX(judge->output_us, MAX(output->novel_us, output->repeat_us));
    update_errors(judge, summary, repeated);
    bool quiet =
        summary->progress == PROGRESS_NONE || (summary->progress == PROGRESS_GPU && sure_error_stands(judge));
    bool made_up_for = summary->unseen == UNSEEN_BREAKPOINT && (sure_error_stands(judge) || is_done(judge));
    enum unseen unseen_here = made_up_for ? UNSEEN_NOTHING : summary->unseen;
    ruling->unseen = quiet ? MAX(unseen_here, summary->elsewhere) : UNSEEN_NOTHING;
    keep_since(&judge->cut_off_us, quiet && summary->node_unreachable && unseen_here == UNSEEN_NOTHING,
               now_us);
    ruling->excuse = quiet ? valid_excuse(judge, summary->excuse) : EXCUSE_NONE;
    bool stuck = quiet && ruling->unseen == UNSEEN_NOTHING;
    keep_since(&judge->quiet_us, quiet, now_us);
    keep_since(&judge->stuck_us, stuck, now_us);
    keep_since(&judge->still_us, stuck && !repeated, now_us);
    keep_since(&judge->unexcused_us, judge->still_us && ruling->excuse == EXCUSE_NONE, now_us);
    keep_since(&judge->held_us, stuck && summary->all_held && ruling->excuse == EXCUSE_NONE, now_us);
}

static void keep_longest(int64_t *longest_us, int64_t since_us, int64_t now_us)
{
    *longest_us = MAX(*longest_us, since_us ? now_us - since_us : 0);
}

/* A hang after the job's last line is no part of a healthy run. */
static void measure_spells(struct judge *judge, const struct summary *summary, enum excuse excuse)
{
    struct spells *longest = &judge->longest;
    int64_t now_us = summary->now_us;
    int64_t held_us = summary->may_wake ? 0 : judge->held_us;
    int64_t waiting_us = held_us ? held_us : judge->unexcused_us;
    if (is_done(judge))
        return;
    keep_longest(&longest->deadlock_us, held_us, now_us);
    keep_longest(&longest->after_error_us,
                 judge->error_us && waiting_us ? MAX(judge->error_us, waiting_us) : 0, now_us);
    keep_longest(&longest->stall_us, judge->unexcused_us, now_us);
    keep_longest(&longest->slow_us, excuse == EXCUSE_NONE ? 0 : judge->still_us, now_us);
    keep_longest(&longest->silence_us, judge->output_us, now_us);
}

struct ruling judge_update(struct judge *judge, const struct summary *summary)
{
    int64_t now_us = summary->now_us;
    struct ruling ruling = {0};
    update_clocks(judge, summary, &ruling);
    measure_spells(judge, summary, ruling.excuse);
    struct deadline stuck = stuck_deadline(judge, summary, ruling.excuse);
    struct deadline deadline = sooner(await_breakpoints(judge, summary, stuck),
                                      after(is_done(judge) ? VERDICT_COMPLETED : VERDICT_SILENCE,
                                            judge->output_us, judge->policy.silence_us));
    deadline = sooner(deadline, after(VERDICT_LOST, judge->cut_off_us, judge->policy.lost_after_us));
    deadline.due_us = MAX(deadline.due_us, judge->snoozed_until_us);
    bool halfway = deadline.verdict != VERDICT_NONE && deadline.due_us - now_us <= deadline.window_us / 2;
    deadline = sooner(deadline, after(VERDICT_TIME_LIMIT, judge->started_us, judge->policy.time_us));
    ruling.suspect = halfway && deadline.verdict != VERDICT_TIME_LIMIT;
    ruling.pending = deadline.due_us < DURATION_OFF ? deadline.verdict : VERDICT_NONE;
    ruling.window_us = deadline.window_us;
    ruling.due_in_us = ruling.pending == VERDICT_NONE ? DURATION_OFF : MAX(deadline.due_us - now_us, 0);
    ruling.verdict = ruling.due_in_us == 0 ? ruling.pending : VERDICT_NONE;
    ruling.deferred = ruling.verdict == VERDICT_NONE && MAX(stuck.due_us, judge->snoozed_until_us) <= now_us;
    ruling.quiet_us = judge->quiet_us ? now_us - judge->quiet_us : 0;
    ruling.silent_us = now_us - judge->output_us;
    ruling.cleared_us = judge->cleared_us;
    ruling.notices = give_notices(judge, &ruling, summary);
    judge->ruled |= ruling.verdict != VERDICT_NONE && ruling.verdict != VERDICT_TIME_LIMIT;
    return ruling;
}
