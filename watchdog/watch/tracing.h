/* Tracing a job: when the recorder is preloaded, what its notes come to, and why a job is not traced. */
#pragma once

#include "watchdog/judge/wait_graph.h"
#include "watchdog/watch/watch.h"

bool tracing_is_wanted(const struct session *session);

/* Takes over ENVIRONMENT. Where the recorder cannot be preloaded, the watch is told why. */
char **tracing_preload(struct watch *watch, char **environment);

/* Why this node's ranks are not traced although they should be, or NULL. AT_END: no more will be learnt. */
const char *tracing_problem(const struct watch *watch, bool at_end);

/* The notes of this node's ranks as a list of texts, of about MOST_BYTES in all. */
json_t *tracing_node_notes(const struct watch *watch, size_t most_bytes);

struct traced_job {
    GPtrArray *blocks;
    struct traced_rank *ranks;
    struct wait_graph *graph; /* NULL without notes, or with those of several launches */
};

/* Reads the notes on all nodes. VIEWS, of struct rank_view, has the ranks' statuses; it may be NULL. */
struct traced_job tracing_read(const struct watch *watch, const GArray *views);
void tracing_clear(struct traced_job *job);

/* After a round: if only a proof is missing for a verdict, it looks for one and tells the judge. */
void tracing_seek_proof(struct watch *watch);

typedef struct traced_job TracedJob;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TracedJob, tracing_clear)
