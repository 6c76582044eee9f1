/* An attempt as its courier sees it: inputs out, the start, and everything home. A new courier can take it up
 * at any point. */
#pragma once

#include "src/queue/courier/upload.h"

enum transfer_step {
    STEP_DONE, /* for now */
    STEP_AGAIN,
    STEP_FAILED,
};

struct transfer {
    char *name;
    struct link *link;
    json_t *order; /* as order_make makes it; NULL until it arrives */
    bool cancelled;
    int64_t retry_us; /* after trouble, else 0 */

    struct upload engine_files;
    char *engine_digest; /* once those are listed */
    bool engine_ready;
    struct upload inputs;
    bool started; /* by this courier */

    json_t *outputs; /* the agent's list of them */
    size_t outputs_fetched;
    json_t *result; /* set once all is safely home */
};

struct transfer *transfer_new(const char *name, struct link *link);
void transfer_free(void *pointer);

/* Moves at most one payload. SEEN is the agent's latest word on the attempt. */
enum transfer_step transfer_advance(struct transfer *transfer, const json_t *seen, GError **error);

/* A path from HOLDER, which is the order or a part of it; or NULL. The caller frees it. */
char *transfer_path(const json_t *holder, const char *key);

/* A piece of FILE in the attempt's folder on the node, which is never empty. */
GBytes *transfer_get(struct transfer *transfer, const char *file, int64_t offset, GError **error);
