#include "watchdog/evidence/activity.h"

#include "src/base/duration.h"
#include "watchdog/evidence/ranks.h"
#include "watchdog/judge/suspects.h"

/* Keep-alives and heartbeats stay below this. */
#define TCP_TRICKLE_PER_SECOND 2048

struct activity {
    int64_t stack_delay_us;
    struct counters *counters;
    struct stacks *looks;
    struct summary summary;
    bool inspected; /* in the round before, so that TCP bytes are of this round alone */
};

struct activity *activity_new(struct pace pace)
{
    struct activity *activity = g_new0(struct activity, 1);
    activity->stack_delay_us = pace.stack_delay_us;
    activity->counters = counters_new(pace.window_us);
    activity->looks = stacks_new();
    activity->summary.ranks = g_array_new(FALSE, FALSE, sizeof(struct rank_view));
    return activity;
}

void activity_free(struct activity *activity)
{
    counters_free(activity->counters);
    stacks_free(activity->looks);
    g_array_unref(activity->summary.ranks);
    g_free(activity);
}

static enum progress progress_by_counters(struct activity *activity, const struct sample *sample)
{
    struct summary *summary = &activity->summary;
    bool shown = counters_update(activity->counters, sample) ||
                 sample->output.novel_us > summary->output.novel_us || sample->plainly_alive;
    bool ranks_changed = ranks_update(summary, sample, activity->counters);
    bool wrote_lately =
        sample->output.novel_us && sample->now_us - sample->output.novel_us < activity->stack_delay_us;
    if (shown)
        return PROGRESS_SHOWN;
    return ranks_changed || wrote_lately || sample->output.reader_blocked ? PROGRESS_PRESUMED : PROGRESS_NONE;
}

static enum progress progress_on_inspection(struct activity *activity, struct sample *sample,
                                            const struct probes *probes)
{
    struct summary *summary = &activity->summary;
    probes->inspect(probes->context, sample);
    int64_t trickle =
        TCP_TRICKLE_PER_SECOND * MAX(summary->now_us - summary->since_us, SECOND_US) / SECOND_US;
    if (activity->inspected && sample->tcp_bytes > trickle)
        return PROGRESS_SHOWN;
    return stacks_update(activity->looks, sample, activity->counters, probes, &summary->unseen);
}

const struct summary *activity_quick_check(struct activity *activity, int64_t now_us,
                                           const struct output_sample *output, const struct probes *probes)
{
    struct summary *summary = &activity->summary;
    bool wrote_lately = output->novel_us && now_us - output->novel_us < activity->stack_delay_us;
    if (summary->progress != PROGRESS_SHOWN ||
        !(output->novel_us > summary->output.novel_us ||
          (!wrote_lately && stacks_quick_check(activity->looks, now_us, probes))))
        return NULL;
    summary->since_us = summary->now_us;
    summary->now_us = now_us;
    summary->output = *output;
    summary->new_ranks = false;
    activity->inspected = false;
    return summary;
}

const struct summary *activity_update(struct activity *activity, struct sample *sample,
                                      const struct probes *probes)
{
    struct summary *summary = &activity->summary;
    if (!sample->plainly_alive)
        summary->since_us = summary->now_us ? summary->now_us : sample->now_us;
    summary->now_us = sample->now_us;
    summary->unseen = UNSEEN_NOTHING;
    summary->progress = progress_by_counters(activity, sample);
    summary->output = sample->output;
    bool inspects = summary->progress == PROGRESS_NONE;
    if (inspects)
        summary->progress = progress_on_inspection(activity, sample, probes);
    activity->inspected = inspects;
    summary->unseen = MAX(summary->unseen, sample->unseen);
    summary->elsewhere = sample->elsewhere;
    summary->written = counters_written(activity->counters);
    if (summary->progress >= PROGRESS_PRESUMED)
        stacks_forget(activity->looks);
    ranks_assess(summary, sample, activity->counters, activity->looks);
    if (summary->progress == PROGRESS_NONE || summary->progress == PROGRESS_GPU)
        suspects_mark(summary);
    return summary;
}
