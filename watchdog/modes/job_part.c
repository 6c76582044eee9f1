#include "watchdog/modes/job_part.h"

#include <stdlib.h>

#include "watchdog/modes/observation.h"
#include "watchdog/probe/proc/procfile.h"

/* Whether the batch script is here, and has started no launcher, step or task. */
static bool has_only_script(const struct proctree *tree)
{
    const GPtrArray *members = proctree_members(tree);
    bool has_script = false;
    for (unsigned i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        g_auto(GStrv) environment =
            proctree_is_task(member) ? procfile_words(member->row.pid, "environ") : NULL;
        struct launcher_place place;
        if (roles_launcher_of(&member->row) || !launcher_is_plain(launcher_of_rank(environment, &place)))
            return false;
        has_script |= environment != NULL;
    }
    return has_script;
}

void job_part_search(struct watch *watch, char *const *ids)
{
    proctree_adopt_slurm_job(watch->tree, ids);
    /* A lone script is the whole job, and its work is a main thread's. */
    if (!watch->partial && proctree_refresh(watch->tree) && !has_only_script(watch->tree))
        watch_make_partial(watch);
}

struct watch *job_part_watch(const struct session *session, struct events *events, char *const *ids)
{
    struct policy policy = policy_of_span(observation_span(session->settings));
    struct watch *watch = watch_new(session, events, &policy, NULL);
    job_part_search(watch, ids);
    watch_round(watch, false);
    follower_poll(watch->follower, OBSERVATION_OLD_OUTPUT_US);
    /* The head's requests can wait, and would cut every pause short. */
    int input = events->input;
    events->input = -1;
    for (int64_t learnt_us = g_get_monotonic_time() + OBSERVATION_LEARNING_US;
         watch->summary->now_us < learnt_us && !events->interrupted_by;) {
        observation_await_round(watch);
        watch_round(watch, false);
    }
    events->input = input;
    return watch;
}

json_t *job_part_facts(const struct watch *watch)
{
    const GPtrArray *members = proctree_members(watch->tree);
    bool traced = false;
    for (unsigned i = 0; i < members->len; i++)
        traced |= ((const struct member *)members->pdata[i])->maps_notes;
    char text[16];
    long scope =
        procfile_read(text, sizeof text, "sys/kernel/yama/ptrace_scope") ? strtol(text, NULL, 10) : 0;
    return json_pack("{sb sb si}", "traced", traced, "script", watch->summary->only_script, "yama",
                     (int)scope);
}
