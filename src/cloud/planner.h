/* Decides what to rent and to return. Pure: it changes only the fleet, and the caller does the rest.
 *
 * Commit the fleet after each plan and before its actions. For a dry run, plan on a fleet_copy. */
#pragma once

#include "src/cloud/fleet.h"

#define DEMAND_WHOLE_NODE 0
#define DEMAND_ANY_CLOUD UINT32_MAX

/* A job that waits for a node and for nothing else, in the order in which jobs will start. */
struct demand {
    int cores;
    uint32_t clouds; /* a bit for the index of each cloud that suits it */
    int served_by;   /* set by the plan: the cloud whose node it will get, or -1 */
};

/* The pool's word on a node. One that the pool does not know is idle. */
struct node_use {
    bool idle;  /* no running job and no unfetched result */
    bool unfit; /* quarantined, lost or removed by the user */
    int free_cores;
};

struct planner_input {
    int64_t now_us;
    struct demand *jobs;
    size_t job_count;
    struct node_use (*use_of)(const struct rented_node *node, void *context);
    void *context;
    bool return_idle; /* at once, whatever has been paid for */
};

enum action_kind {
    ACTION_LIST,   /* then results_listed */
    ACTION_CREATE, /* then results_created */
    ACTION_SET_UP, /* reach it over ssh and install; then results_set_up. Give it a time limit; it may be
                      repeated */
    ACTION_DRAIN,  /* for the log: the phase itself keeps jobs away */
    ACTION_DELETE, /* drop it from the pool; then results_deleted */
};

struct action {
    enum action_kind kind;
    int cloud;
    char node[FLEET_NAME_SIZE]; /* "" for a list */
};

/* Gives an array of struct action. Plan again after any result, when jobs or their nodes change, and at
 * WAKE_US, which is INT64_MAX without a cloud. */
GArray *planner_plan(struct fleet *fleet, const struct planner_input *input, int64_t *wake_us);

/* When NODE, which is ready and idle, goes if no job comes. */
int64_t planner_return_time(const struct cloud_policy *policy, const struct rented_node *node,
                            int64_t now_us);

/* One line for the log or a dry run. The caller frees it. */
char *planner_describe(const struct fleet *fleet, const struct action *action);

/* Why JOB, which was in the last plan, waits; NULL if no cloud suits it. The caller frees it. */
char *planner_explain(const struct fleet *fleet, const struct demand *job, int64_t now_us);
