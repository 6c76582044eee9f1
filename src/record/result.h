/* How one attempt went. JSON is only its stored form, which doc/maintainers/formats.md describes. */
#pragma once

#include "src/record/json.h"
#include "src/record/verdict.h"

/* A verdict that a dry run did not act on. Times are Unix microseconds. */
struct spared_verdict {
    enum verdict verdict;
    enum cause cause;
    int64_t time_us;
    int64_t quiet_us;     /* how long the job had made no progress by then */
    int64_t recovered_us; /* or 0 */
};

struct result {
    int number;
    enum verdict verdict;
    enum cause cause;
    int exit_status; /* -1 when the supervisor was lost */
    bool finalized;  /* every rank had reached MPI_Finalize */
    char *place;     /* equal for attempts that waited at the same call sites; or NULL */
    int64_t started_us;
    int64_t ended_us;
    int64_t quiet_us;
    unsigned killed;
    GArray *survivors; /* of int */
    GArray *spared;    /* of struct spared_verdict */

    /* Of strings. */
    GPtrArray *diagnosis;
    GPtrArray *left_running; /* what we ended after the command had exited, as "PROGRAM (pid PID)" */
    GPtrArray *unswept_nodes;
    GPtrArray *kept;

    char *unkept;       /* why output that a rerun would overwrite has no copy; or NULL */
    char *output_error; /* why some output could not be written; or NULL */

    /* The other keys, such as the ranks and the timeline. They are shown, but decide nothing. */
    json_t *details;
};

struct result *result_new(void);
void result_free(struct result *result);

/* Takes the keys that OBJECT has, and leaves the rest as it is. Any JSON is accepted. */
void result_merge_json(struct result *result, const json_t *object);
json_t *result_to_json(const struct result *result);

/* Between a report's list of attempts and an array that owns its results. */
GPtrArray *result_list_from_json(const json_t *attempts);
json_t *result_list_to_json(const GPtrArray *results);

/* Whether running the job again may help. */
bool result_allows_rerun(const struct result *result);

/* The hang that a dry run spared and that the job never recovered from, or NULL. */
const struct spared_verdict *result_standing_hang(const struct result *result);

typedef struct result Result;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Result, result_free)
