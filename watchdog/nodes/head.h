/* The supervisor's view of a job's other nodes: starts a supervisor on each, and merges what they say. */
#pragma once

#include "watchdog/judge/judge.h"
#include "watchdog/loop/events.h"
#include "watchdog/loop/session.h"
#include "watchdog/nodes/roster.h"
#include "watchdog/probe/output/scanner.h"
#include "watchdog/probe/proc/roles.h"

struct head;

struct head *head_new(const struct session *session, struct events *events, struct scanner *scanner,
                      struct pace pace);
void head_free(struct head *head);

/* For a job that runs wholly on other hosts, which PLAN reaches. The nodes' errors from OWN_FILES are not
 * quoted, since the head reads those too. Both must outlive the head. */
void head_observe(struct head *head, const GPtrArray *plan, char *const *own_files);

/* What the nodes of such a job have told of themselves. */
struct head_observed {
    bool traced;    /* some rank has the recorder's notes */
    int yama_scope; /* the strictest */
    int failures;   /* how often a link has gone down */
};
struct head_observed head_observed(const struct head *head);

/* Why a link to many nodes has last gone down, or NULL. */
const char *head_link_trouble(const struct head *head);

/* Has each node sample its ranks' shares of time in MPI, for their next details. It takes some seconds. */
void head_sample_shares(struct head *head);

/* Reads what the nodes have sent. */
void head_listen(struct head *head);

/* Whether the scheduler has suspended the job on its nodes. Under salloc, nothing stops the head with them.
 */
bool head_is_suspended(const struct head *head);

/* The name of the MPI program, as the first node to see it has told it; or NULL. */
const char *head_program(const struct head *head);

/* Adds the nodes' writes and output to our own. */
void head_count_writes(struct head *head, struct sample *sample);

/* The summary of the whole job, which is LOCAL itself while the job has no other node. Asks for the next
 * round. */
const struct summary *head_merge(struct head *head, const struct summary *local, const struct proctree *tree,
                                 const struct roles *roles);

/* As of the last merge. */
const struct roster *head_roster(const struct head *head);

/* Whether every node that matters has answered one of the last rounds, so that a verdict may rest on them. */
bool head_is_up_to_date(const struct head *head);

/* The nodes that are out of sight and why, in words, or NULL. The caller frees it. */
char *head_describe_missing(const struct head *head);
json_t *head_missing_names(const struct head *head);

enum head_stacks {
    HEAD_NO_STACKS,
    HEAD_STACKS,
    HEAD_FINAL_STACKS, /* with time to load large libraries, since no later diagnosis will come */
};

/* The nodes' lists of ranks, by name: as last sent or, with STACKS, asked for now. NULL without nodes. */
const json_t *head_details(struct head *head, enum head_stacks stacks);

/* Visits the report's entries of the ranks that the nodes in sight have last listed. */
void head_each_rank(const struct head *head, void (*visit)(const json_t *rank, void *context), void *context);

void head_skip(struct head *head, int64_t gap_us);

/* Tells the nodes that our silence from now on means nothing. */
void head_pause(struct head *head);

/* Has every node reap its part, and returns how many processes they ended. Nodes that did not confirm it are
 * added to UNCONFIRMED. */
unsigned head_end(struct head *head, int64_t patience_us, json_t *unconfirmed);

/* A warning about a node, once; else NULL. The caller frees it. */
char *head_take_warning(struct head *head);

/* Asks each node for up to MOST_BYTES of its ranks' notes, and adds them to BLOCKS, of GBytes. */
void head_read_notes(struct head *head, size_t most_bytes, GPtrArray *blocks);

/* Why some node's ranks would not be traced, or NULL. */
const char *head_untraced_because(const struct head *head);
