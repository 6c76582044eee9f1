/* The probes and the judge of one job, wired together. Each round gives a ruling. */
#pragma once

#include "watchdog/evidence/activity.h"
#include "watchdog/judge/judge.h"
#include "watchdog/loop/events.h"
#include "watchdog/loop/session.h"
#include "watchdog/nodes/head.h"
#include "watchdog/probe/output/follower.h"
#include "watchdog/probe/proc/sampler.h"
#include "watchdog/probe/trace/stack_probe.h"
#include "watchdog/report/capture.h"
#include "watchdog/report/timeline.h"

struct watch {
    const struct session *session;
    struct events *events;
    struct capture *capture; /* or NULL */
    struct scanner *scanner;
    struct follower *follower;
    struct proctree *tree;
    struct leftovers *leftovers;
    struct roles *roles;
    struct sampler *sampler;
    struct stack_probe *stack_probe;
    struct activity *activity;
    struct head *head;
    struct timeline *timeline; /* NULL when nobody would read it */
    bool leads;                /* it starts and hears supervisors on the job's other nodes */
    bool partial;              /* it is one of those */
    bool resting;              /* another node shows progress, so nothing here needs a stack sample */
    struct judge judge;
    struct pace pace;
    GHashTable *overwritten; /* the job's output files that a rerun would truncate */
    char program[sizeof((struct proctable_row *)0)->name]; /* of the first MPI rank seen here */
    json_t *places; /* where the ranks stood at the last warning, until the job moves; or NULL */
    int64_t started_us;

    /* Kept by tracing.c. */
    bool is_traced;               /* the recorder was to be preloaded */
    const char *untraced_because; /* it could not be; or NULL */
    bool said_why_untraced;
    bool ranks_ran;             /* for some rounds */
    bool ranks_mapped_mpi;      /* some did */
    int64_t proof_due_after_us; /* without progress */

    /* Kept by watch_json.c. */
    json_t *slow_ranks;         /* the report's keys about them, or NULL */
    unsigned slow_ranks_shares; /* how many ranks' shares they rest on */
    int64_t slow_ranks_due_us;

    int64_t sample_due_us; /* until then, a quick check will do for a job that is plainly alive */
    int64_t cost_us;       /* our CPU time for a round that examines every rank; 0 while none does */

    /* Of the last round; NULL before the first. */
    const struct summary *summary; /* of this node */
    const struct summary *whole;
    struct ruling ruling;
};

/* COMMAND is about to start, or NULL for a job that is running already. The process tree starts out empty. */
struct watch *watch_new(const struct session *session, struct events *events, const struct policy *policy,
                        char *const *command);
void watch_free(struct watch *watch);

void watch_make_partial(struct watch *watch);

/* Takes over PLACES. */
void watch_set_places(struct watch *watch, json_t *places);

/* The last GAP_US did not count, because we or the job were suspended. */
void watch_skip(struct watch *watch, int64_t gap_us);

const struct ruling *watch_round(struct watch *watch, bool reader_blocked);

/* When the next round is due. */
int64_t watch_next_round(const struct watch *watch);
