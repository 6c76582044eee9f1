#include "src/queue/pool/choice.h"

#include "src/yascheduler/engine.h"

static struct candidate *candidate_at(const GArray *candidates, unsigned index)
{
    return &g_array_index(candidates, struct candidate, index);
}

static int need(const struct job *job, const struct candidate *candidate)
{
    return job->cores ? job->cores : candidate->cores;
}

static bool has_platform(const struct job *job, const struct candidate *candidate)
{
    const json_t *release = json_object_get(candidate->greeting, "release");
    return !job->platforms ||
           engine_runs_on(&(struct engine){.platforms = job->platforms}, json_get_text(release, "ID"),
                          json_get_text(release, "ID_LIKE"), json_get_text(release, "VERSION_ID"));
}

static bool suits(const struct job *job, const struct candidate *candidate)
{
    return candidate->cores >= job->cores && has_platform(job, candidate);
}

/* LAST, while JOB would rather wait for another node; else NULL. */
static const char *shunned(const GArray *candidates, const struct job *job, const char *last, int64_t now_us)
{
    for (unsigned i = 0; last && i < candidates->len; i++)
        if (!g_str_equal(candidate_at(candidates, i)->name, last) && suits(job, candidate_at(candidates, i)))
            return now_us < job->not_before_us + CHOICE_PATIENCE_US ? last : NULL;
    return NULL;
}

static bool is_better(const struct candidate *one, const struct candidate *other, const char *last)
{
    if (!other || g_strcmp0(other->name, last) == 0)
        return true;
    return g_strcmp0(one->name, last) != 0 && one->free < other->free;
}

const struct candidate *choice_make(GArray *candidates, const struct job *job, const char *last,
                                    int64_t now_us, int64_t *wake_us)
{
    const char *avoided = shunned(candidates, job, last, now_us);
    struct candidate *best = NULL;
    struct candidate *nearest = NULL;
    bool any_kept = false;
    for (unsigned i = 0; i < candidates->len; i++) {
        struct candidate *candidate = candidate_at(candidates, i);
        int lack = need(job, candidate) - candidate->free;
        any_kept |= candidate->kept;
        if (candidate->kept || g_strcmp0(candidate->name, avoided) == 0 || !suits(job, candidate))
            continue;
        if (lack <= 0 && is_better(candidate, best, last))
            best = candidate;
        if (!nearest || lack < need(job, nearest) - nearest->free)
            nearest = candidate;
    }
    if (best)
        best->free -= need(job, best);
    else if (nearest && !any_kept)
        nearest->kept = true;
    if (!best && avoided && (!*wake_us || job->not_before_us + CHOICE_PATIENCE_US < *wake_us))
        *wake_us = job->not_before_us + CHOICE_PATIENCE_US;
    return best;
}

bool choice_is_closed(const GArray *candidates)
{
    for (unsigned i = 0; i < candidates->len; i++)
        if (candidate_at(candidates, i)->free > 0 && !candidate_at(candidates, i)->kept)
            return false;
    return true;
}

char *choice_explain(const GArray *candidates, const struct job *job, const char *last, int64_t now_us)
{
    int largest = 0;
    for (unsigned i = 0; i < candidates->len; i++)
        if (has_platform(job, candidate_at(candidates, i)))
            largest = MAX(largest, candidate_at(candidates, i)->cores);
    if (!largest && job->platforms) {
        g_autofree char *names = g_strjoinv(" or ", job->platforms);
        return g_strdup_printf("no usable node runs %s", names);
    }
    if (largest < job->cores)
        return g_strdup_printf("needs %d cores; the largest usable node has %d", job->cores, largest);
    if (shunned(candidates, job, last, now_us))
        return g_strdup_printf("waits for another node than %s", last);
    if (!job->cores)
        return g_strdup("waits for a whole node");
    return g_strdup_printf("waits for %d core%s on a node", job->cores, job->cores == 1 ? "" : "s");
}
