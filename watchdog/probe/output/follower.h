/* Follows the files that hold a job's output. Other threads touch the file system, so that a hung mount
 * cannot stop the supervisor. */
#pragma once

#include "watchdog/probe/output/scanner.h"

struct follower;

/* Call it before COMMAND starts: it notes what the likely files already hold, so that old errors are not
 * read again. For a job that is already running COMMAND is NULL, and files are read from their start. */
struct follower *follower_new(struct scanner *scanner, const struct settings *settings, char *const *command);

/* Process PID has descriptor FD open on PATH. Harmless to repeat, and for what is not a regular file. */
void follower_add_redirection(struct follower *follower, int pid, int fd, const char *path);

/* Reads what is new, and waits up to PATIENCE_US for that. Returns false if some file has been keeping us
 * waiting for long. */
bool follower_poll(struct follower *follower, int64_t patience_us);

/* Returns false, and frees nothing, if a thread is still held by a file. Then the scanner must stay too. */
bool follower_free(struct follower *follower);
