/* The supervisor's messages. A thread writes them, so that a full standard error never delays a kill. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "src/base/worker.h"
#include "src/record/json.h"

struct stderr_writer {
    struct worker *worker; /* NULL until it is needed */
    bool mid_line;         /* the job's last line has not ended, so ours needs a new one */
};

void stderr_writer_say(struct stderr_writer *stderr_writer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A heading, which gets our name, and the lines below it. */
void stderr_writer_say_lines(struct stderr_writer *stderr_writer, const json_t *lines);

/* Starts the thread now. */
bool stderr_writer_start(struct stderr_writer *stderr_writer, GError **error);
