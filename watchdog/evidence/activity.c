#include "watchdog/evidence/activity.h"

#include "watchdog/evidence/counters.h"
#include "watchdog/evidence/output.h"
#include "watchdog/evidence/rank_status.h"
#include "watchdog/evidence/ranks.h"
#include "watchdog/evidence/waiting.h"

struct activity {
    struct pace pace;
    struct usage *usage;
    struct main_threads *main_threads;
    struct output_history output;
    struct stacks *stacks;
    struct summary summary;
    int64_t handed_over_us;
    bool inspected; /* in the round before, so that TCP bytes are of this round alone */
};

struct activity *activity_new(struct pace pace)
{
    struct activity *activity = g_new(struct activity, 1);
    *activity = (struct activity){.pace = pace,
                                  .usage = usage_new(pace.window_us),
                                  .main_threads = main_threads_new(),
                                  .stacks = stacks_new(),
                                  .summary.ranks = g_array_new(FALSE, FALSE, sizeof(struct rank_view))};
    return activity;
}

void activity_free(struct activity *activity)
{
    usage_free(activity->usage);
    main_threads_free(activity->main_threads);
    stacks_free(activity->stacks);
    g_array_unref(activity->summary.ranks);
    g_free(activity);
}

static struct summary next_summary(const struct summary *last, int64_t now_us,
                                   const struct output_sample *output)
{
    struct summary summary = {.now_us = now_us,
                              .since_us = last->now_us ? last->now_us : now_us,
                              .output = *output,
                              .only_script = last->only_script,
                              .ranks = last->ranks};
    for (enum rank_status status = 0; status < RANK_STATUS_COUNT; status++)
        summary.statuses[status] = last->statuses[status];
    return summary;
}

const struct summary *activity_quick_check(struct activity *activity, int64_t now_us,
                                           const struct output_sample *output, bool resting,
                                           const struct probes *probes)
{
    struct summary summary = next_summary(&activity->summary, now_us, output);
    if (!(activity->summary.reasons & REASONS_MOVING))
        return NULL;
    if (!output_quick_check(&activity->output, &activity->pace, output, now_us, &summary)) {
        /* A new line whose writer is in doubt takes a sample, which is gentler than a stop. */
        if (output->novel_us > activity->output.seen.novel_us)
            return NULL;
        if (resting || output_is_recent(&activity->output, &activity->pace, now_us))
            summary.reasons = REASONS(RECENT_WORK);
        else if (!stacks_quick_check(activity->stacks, now_us, probes, &summary))
            return NULL;
    }
    activity->summary = summary;
    activity->inspected = false;
    return &activity->summary;
}

const struct summary *activity_update(struct activity *activity, struct sample *sample, bool resting,
                                      const struct probes *probes)
{
    struct summary *summary = &activity->summary;
    *summary = next_summary(summary, sample->now_us, &sample->output);
    summary->reasons = resting ? REASONS(RECENT_WORK) : 0;
    const struct round round = {sample, &activity->pace, activity->usage, activity->main_threads,
                                probes, summary};
    usage_update(activity->usage, sample);
    main_threads_update(activity->main_threads, sample, activity->usage, probes);
    ranks_update(&round);
    counters_assess(&round, sample->output.library_lines > activity->output.sampled_library_lines);
    output_assess(&activity->output, &round);
    bool inspects = !(summary->reasons & REASONS_MOVING);
    if (inspects)
        probes->inspect(probes->context, sample);
    if (inspects && activity->inspected)
        counters_assess_tcp(&round);
    activity->inspected = inspects;
    if (!(summary->reasons & REASONS_MOVING))
        stacks_assess(activity->stacks, &round);
    if (summary->reasons & REASONS_MOVING)
        stacks_forget(activity->stacks);
    rank_status_assess(&round, activity->stacks);
    if (!(summary->reasons & REASONS_MOVING))
        waiting_assess(&round, activity->stacks, &activity->handed_over_us);
    summary->reasons |= sample->reasons;
    return summary;
}
