/* Runs the --on-end commands that the store holds. Each is watched by a process that outlives the queue, and
 * that writes the outcome to a file which it keeps locked. So a new queue neither repeats a command nor
 * forgets it. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

struct queue;

struct end_hooks {
    GList *runs;
    int64_t last_begun;
};

/* Once a round, outside any transaction. */
void end_hooks_tend(struct queue *queue);

/* Does nothing unless CHILD is one of ours. */
void end_hooks_note_exit(struct end_hooks *hooks, pid_t child);
void end_hooks_close(struct end_hooks *hooks);
