/* The queue's database. doc/maintainers/queue-files.md describes it, and no SQL is written outside this
 * folder.
 *
 * Every call but store_open and store_close lies between store_begin and store_commit. A call that fails
 * finds nothing and changes nothing; store_commit then says why, and undoes the whole transaction. */
#pragma once

#include "src/backends/backend.h"
#include "src/queue/protocol/ranges.h"
#include "src/queue/protocol/spec.h"
#include "src/queue/store/job.h"
#include "src/queue/store/node.h"

#define STORE_FORMAT 7

struct store;

/* Makes the database if there is none. One that is damaged, foreign or newer is refused and left alone. */
struct store *store_open(const char *path, GError **error);
void store_close(struct store *store);

void store_begin(struct store *store);
/* Once it has returned true, the changes survive a power cut. */
bool store_commit(struct store *store, GError **error);
/* For a caller that gives up with ERROR. If a call had failed, that is the true cause and replaces it. */
void store_rollback(struct store *store, GError **error);

/* Fails the transaction, and every later one that writes. */
void store_mark_damaged(struct store *store, const char *how);

/* Jobs. A visitor returns whether to go on; it may read the store, but not change it. */

typedef bool store_visitor(const struct job *job, void *context);

struct store_filter {
    struct range ids;
    const char *label; /* or NULL for any; "melt[7]" also names one job of an array */
    bool unfinished;
};

/* By rising id. Returns false if the visitor stopped it. */
bool store_each_job(struct store *store, const struct store_filter *filter, store_visitor *visit,
                    void *context);

enum store_step {
    STORE_STOP,
    STORE_NEXT_JOB,
    STORE_NEXT_SUBMISSION, /* passes over the rest of this job's array, as far as it has the same priority */
};

typedef enum store_step store_waiting_visitor(const struct job *job, void *context);

/* BACKEND's jobs that are TO_DO, and wait neither for a release nor for another job, in the order in which
 * they should start. The others cost nothing: one that is met is set aside until its blockers have ended. */
void store_each_waiting(struct store *store, const char *backend, store_waiting_visitor *visit,
                        void *context);

/* Sets a submission's jobs aside at once if they have a blocker, and takes them back if they have none. */
void store_review_blockers(struct store *store, int64_t submission);

bool store_get_job(struct store *store, int64_t id, struct job *job);
void store_add_job(struct store *store, const struct job *job);
void store_update_job(struct store *store, const struct job *job);
/* With its attempts, and whatever no other job shares. */
void store_remove_job(struct store *store, const struct job *job);

/* An id that no job has had, purged ones included. */
int64_t store_next_id(struct store *store);
int64_t store_count_jobs(struct store *store, struct range ids);
int64_t store_count_unfinished(struct store *store);
/* The lowest unfinished id from FROM on, or 0. */
int64_t store_first_unfinished(struct store *store, int64_t from);
/* The lowest unfinished id among the jobs of SUBMISSION, or 0. */
int64_t store_unfinished_of_submission(struct store *store, int64_t submission);
/* The highest unfinished id that FILTER lets through, or 0. */
int64_t store_last_unfinished(struct store *store, const struct store_filter *filter);

/* Submissions: what the jobs of an array share. */

void store_add_submission(struct store *store, int64_t id, const struct spec *spec, GBytes *environment,
                          GBytes *script);
void store_revise_submission(struct store *store, int64_t id, const struct spec *spec, GBytes *script);
/* Of all its jobs. */
void store_set_cores(struct store *store, int64_t submission, int cores);
bool store_get_spec(struct store *store, int64_t submission, struct spec *spec);
/* SCRIPT gets NULL when the job is a command. */
bool store_get_inputs(struct store *store, int64_t submission, GBytes **environment, GBytes **script);

/* The name of a submission's copied input files, or NULL; and the set of all such names. */
char *store_get_input_copy(struct store *store, int64_t submission);
GHashTable *store_get_input_copies(struct store *store);

/* MUST_COMPLETE: ending is not enough. */
void store_add_dependency(struct store *store, int64_t submission, struct range after, bool must_complete);
/* A GArray of struct range. */
GArray *store_get_dependencies(struct store *store, int64_t submission, bool must_complete);
/* A job that had to complete first and has ended otherwise, even if it was purged since; or 0. */
int64_t store_failed_dependency(struct store *store, int64_t submission);

/* A GArray of int64_t: the submissions that need job ID to complete, except those that are settled. */
GArray *store_get_dependents(struct store *store, int64_t id);
/* None of the submission's jobs is unfinished. It stays settled until one is rerun. */
void store_settle_dependencies(struct store *store, int64_t submission);

/* Attempts. Each getter leaves the fields that are not stored empty. */

void store_add_attempt(struct store *store, const struct attempt *attempt);
bool store_get_attempt(struct store *store, int64_t job, int number, struct attempt *attempt);
void store_set_result(struct store *store, const struct attempt *attempt, const json_t *result);
/* The report's list: the results of the attempts numbered above AFTER. */
json_t *store_get_results(struct store *store, int64_t job, int after);

/* The pool's nodes. */

/* A GArray of struct node, the oldest first. */
GArray *store_get_nodes(struct store *store);
bool store_get_node(struct store *store, const char *name, struct node *node);
void store_put_node(struct store *store, const struct node *node);
/* Only what was last seen of it. */
void store_note_node(struct store *store, const struct node *node);
void store_remove_node(struct store *store, const char *name);

/* The rented nodes, as src/cloud/fleet.h writes them; NULL if none were ever stored. */

json_t *store_get_fleet(struct store *store);
void store_put_fleet(struct store *store, const json_t *packed);

/* Webhooks that are still to be delivered. Only the oldest of a job's is ever due. */

struct store_webhook {
    int64_t id;
    int64_t job;
    enum job_state status;
    char *url;
    int most_at_once;
    int tries;
    int64_t due_us;
};

/* For JOB's present state, to the address in its submission. */
void store_add_webhook(struct store *store, const struct job *job);
/* The one that is due soonest, after passing over SKIPPED. The caller frees its url. */
bool store_get_webhook(struct store *store, int skipped, struct store_webhook *webhook);
void store_postpone_webhook(struct store *store, const struct store_webhook *webhook, int64_t due_us);
void store_remove_webhook(struct store *store, const struct store_webhook *webhook);

/* The --on-end commands that are still to be run, or whose outcome is not logged yet. */

struct store_end_hook {
    int64_t id;
    json_t *description;
    GBytes *environment;
};

void store_add_end_hook(struct store *store, const json_t *description, GBytes *environment);
/* The first whose id is above AFTER. The caller frees its parts. */
bool store_get_end_hook(struct store *store, int64_t after, struct store_end_hook *hook);
void store_remove_end_hook(struct store *store, int64_t id);

/* Replies to requests that changed something, so that a repeated request changes nothing more. */

json_t *store_get_reply(struct store *store, const char *token);
void store_add_reply(struct store *store, const char *token, const json_t *reply, int64_t now_us);
void store_forget_replies(struct store *store, int64_t before_us);
