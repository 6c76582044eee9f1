#include "watchdog/run/inner_watch.h"

#include "watchdog/run/reap.h"

/* The keeper of --attach has no child. */
static bool has_inner_job(const struct proctree *tree)
{
    const GPtrArray *members = proctree_members(tree);
    for (unsigned i = 0; i < members->len; i++) {
        const struct member *parent = proctree_parent(tree, members->pdata[i]);
        if (parent && reap_is_keeper(parent))
            return true;
    }
    return false;
}

bool inner_watch_has_begun(struct watch *watch)
{
    if (!has_inner_job(watch->tree))
        return false;
    /* A thread has one tracer at most. */
    stack_probe_disarm(watch->stack_probe);
    head_pause(watch->head);
    return true;
}

bool inner_watch_goes_on(struct watch *watch)
{
    tracer_tend(watch->events->tracer);
    if (!proctree_refresh(watch->tree) || has_inner_job(watch->tree))
        return true;
    int64_t now_us = g_get_monotonic_time();
    watch_skip(watch, now_us - watch->summary->now_us);
    judge_start_over(&watch->judge, now_us);
    return false;
}
