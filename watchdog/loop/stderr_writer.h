/* The supervisor's messages. A thread writes them, so that a full standard error never delays a kill. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "src/base/worker.h"
#include "src/record/json.h"
#include "watchdog/probe/output/scanner.h"

enum owner_hearing {
    OWNER_HEARS_ALL,
    /* Under Slurm's plugin, our standard error is Slurm's log, and the job's gets only what is about a hang.
     */
    OWNER_HEARS_APART,
    OWNER_HEARS_NOTHING,
};

struct stderr_writer {
    struct worker *worker; /* NULL until it is needed */
    bool mid_line;         /* the job's last line has not ended, so ours needs a new one */
    enum owner_hearing owner;
    bool owner_was_told;
    struct scanner *scanner; /* that reads the job's file, and must pass over our messages in it; or NULL */
};

void stderr_writer_say(struct stderr_writer *stderr_writer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A heading, which gets our name, and the lines below it. */
void stderr_writer_say_lines(struct stderr_writer *stderr_writer, const json_t *lines);

/* The same two for what the job's owner must know. */
void stderr_writer_tell(struct stderr_writer *stderr_writer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void stderr_writer_tell_lines(struct stderr_writer *stderr_writer, const json_t *lines);

/* Starts the thread now. */
bool stderr_writer_start(struct stderr_writer *stderr_writer, GError **error);
