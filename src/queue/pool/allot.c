#include "src/queue/pool/allot.h"

#include "src/backends/names.h"
#include "src/queue/pool/choice.h"

/* How far the search for jobs that fit goes. */
#define MOST_MISFITS 1000

struct round {
    struct queue *queue;
    GArray *candidates;
    GArray *starting;
    int64_t now_us;
    int misfits;
};

static GArray *list_candidates(const struct pool *pool)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (unsigned i = 0; i < pool->nodes->len; i++) {
        const struct pool_node *node = pool->nodes->pdata[i];
        struct candidate candidate = {node->stored.name, node_cores(&node->stored),
                                      .free = pool_free_cores(node), .greeting = node->greeting};
        if (!pool_obstacle(node))
            g_array_append_val(candidates, candidate);
    }
    return candidates;
}

static char *last_node(struct store *store, const struct job *job)
{
    struct attempt attempt = {0};
    if (job->not_before_us)
        store_get_attempt(store, job->id, job->attempt, &attempt);
    char *node = g_steal_pointer(&attempt.host);
    backend_clear_attempt(&attempt);
    return node;
}

static enum store_step offer(const struct job *job, void *context)
{
    struct round *round = context;
    struct plan *plan = &round->queue->plan;
    enum wait_reason wait_reason = plan_wait_reason(plan, job, round->now_us);
    if (wait_reason == WAIT_REASON_NONE) {
        g_autofree char *last = last_node(round->queue->store, job);
        int64_t wake_us = 0;
        const struct candidate *candidate =
            choice_make(round->candidates, job, last, round->now_us, &wake_us);
        plan_wake_by(plan, wake_us);
        if (!candidate && (++round->misfits >= MOST_MISFITS || choice_is_closed(round->candidates)))
            return STORE_STOP;
        /* Only a rerun accepts fewer nodes than the rest of its array. */
        if (!candidate)
            return last ? STORE_NEXT_JOB : STORE_NEXT_SUBMISSION;
        g_array_append_vals(round->starting, &(struct allotment){job->id, candidate->name}, 1);
    }
    plan_offer(plan, job, round->now_us);
    if (choice_is_closed(round->candidates))
        return STORE_STOP;
    return plan_whole_array_waits(wait_reason) ? STORE_NEXT_SUBMISSION : STORE_NEXT_JOB;
}

void allot_nodes(const struct pool *pool, GArray *starting, int64_t now_us)
{
    g_autoptr(GArray) candidates = list_candidates(pool);
    struct round round = {pool->queue, candidates, starting, .now_us = now_us};
    if (!choice_is_closed(candidates))
        store_each_waiting(pool->queue->store, BACKEND_SSH, offer, &round);
}

char *allot_explain(const struct pool *pool, const struct job *job, const char *renting, int64_t now_us)
{
    g_autoptr(GArray) candidates = list_candidates(pool);
    if (candidates->len == 0 && renting)
        return g_strdup(renting);
    if (candidates->len == 0)
        return g_strdup(pool->nodes->len ? "no node takes jobs; see yanodes -l"
                                         : "the pool has no node; add one with yasetnode");
    g_autofree char *last = last_node(pool->queue->store, job);
    g_autofree char *waiting = choice_explain(candidates, job, last, now_us);
    return g_strjoin("; ", waiting, renting, NULL);
}
