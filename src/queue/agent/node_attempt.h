/* An attempt on its node, where it runs as a local one does. */
#pragma once

#include "src/backends/backend.h"
#include "src/queue/agent/agent.h"
#include "src/queue/agent/engine_progress.h"

struct node_attempt {
    char *folder;
    struct attempt local; /* its boot is NULL until it is started */
    pid_t child;          /* its supervisor or sweeper, if that is ours */
    bool sweeping;
    int sweeps_failed;
    bool swept;
    bool sealing;     /* has begun */
    pid_t sync_child; /* the child that syncs its files, until it is collected */
    json_t *result;
    json_t *status; /* as last told */
    struct engine_progress progress;
};

/* Reads what an earlier agent left in FOLDER, which need not exist. */
struct node_attempt *node_attempt_new(const char *folder);
void node_attempt_free(void *pointer);

bool node_attempt_start(struct agent *agent, struct node_attempt *attempt, const json_t *order,
                        GError **error);
void node_attempt_note_exit(struct node_attempt *attempt, pid_t child, int wait_status);

/* RECORD_UNSTARTED, RECORD_ALIVE, or RECORD_ENDED with the attempt's result set. */
enum record_state node_attempt_check(struct node_attempt *attempt);

/* Has an ended attempt's files written to disk, so that they still count after a restart of the node. */
void node_attempt_seal(struct node_attempt *attempt);

/* Asks node_attempt_discard to move the job's folder, and gives the place. The caller frees it. */
char *node_attempt_keep(const struct agent *agent, const struct node_attempt *attempt, GError **error);

/* Ends the attempt. Returns true once it is over and its folder gone. */
bool node_attempt_discard(struct node_attempt *attempt);
