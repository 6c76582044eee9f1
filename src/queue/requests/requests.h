/* Answers clients. Each request is one transaction, and is answered only once that is on disk. */
#pragma once

#include "src/queue/queue.h"

struct request {
    struct queue *queue;
    void *backend_state; /* for a handler of a backend's service */
    json_t *body;
    json_t *reply;
    int64_t now_us;
    char refusal[128]; /* room for the words of one */
    bool parked;       /* set by a handler that has no answer yet */
    GArray *withdrawn; /* of int64_t: waiting jobs that were cancelled */

    /* Done once the transaction is committed. */
    GArray *cancelled;                             /* of int64_t: jobs whose attempts must be reaped */
    GPtrArray *unused_inputs;                      /* the names of input files that no job needs any more */
    void (*effect)(const struct request *request); /* a backend's own, or NULL */
    int64_t submitted;
    char *log_line;
};

struct request_handler {
    const char *ask;
    bool (*handle)(struct request *request, GError **error);
    bool changes;
};

/* A server_handler, whose context is the queue. */
json_t *requests_answer(json_t *body, void *queue);

/* The handlers. One that fails changes nothing. */

bool submit_handle(struct request *request, GError **error);

bool listing_handle_list(struct request *request, GError **error);
bool listing_handle_wait(struct request *request, GError **error);
bool listing_handle_outputs(struct request *request, GError **error);

bool revisions_handle_sources(struct request *request, GError **error);
bool revisions_handle_revise(struct request *request, GError **error);

bool control_handle_cancel(struct request *request, GError **error);
bool control_handle_hold(struct request *request, GError **error);
bool control_handle_release(struct request *request, GError **error);
bool control_handle_priority(struct request *request, GError **error);
bool control_handle_rerun(struct request *request, GError **error);
bool control_handle_purge(struct request *request, GError **error);
