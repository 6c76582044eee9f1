/* The jobs that a request is about: those with its "ids" and its "label". One that is left out limits
 * nothing. */
#pragma once

#include "src/queue/requests/requests.h"

struct selection {
    struct store *store;
    GArray *ids;       /* of struct range, by their first ids */
    const char *label; /* the request's own */
    bool by_id;
};

bool selection_read(const struct request *request, struct selection *selection, GError **error);
void selection_clear(struct selection *selection);

/* Complains in REPLY of each id, range or label that no job has. */
void selection_check(const struct selection *selection, json_t *reply);

/* Visits each job above AFTER once, by rising id. Returns false if the visitor stopped it. */
bool selection_each(const struct selection *selection, bool unfinished, int64_t after, store_visitor *visit,
                    void *context);

/* Whether the job was asked for by its own id, and not swept up by a range or a label. */
bool selection_names(const struct selection *selection, int64_t id);

/* An unfinished job, likely to be the last that ends; or 0. */
int64_t selection_last_unfinished(const struct selection *selection);

typedef struct selection Selection;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)
