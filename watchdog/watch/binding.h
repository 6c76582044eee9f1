/* Warns, once, of ranks that share cores while others sit idle: the common cause of a job that is merely
 * very slow. */
#pragma once

#include "watchdog/watch/watch.h"

struct binding {
    int64_t next_check_us;
    int findings_in_a_row;
    bool warned;
};

/* Call it after each round. Returns the warning or NULL; the caller frees it. */
char *binding_check(struct binding *binding, const struct watch *watch, struct unwinder *unwinder);
