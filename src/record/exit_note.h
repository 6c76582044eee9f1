/* The file "exit" of a record: how the job ended, for when its supervisor does not live to tell.
 *
 * The supervisor locks it and hands it to the keeper, so the lock is held while either lives. Each line is
 * appended in one write. The keeper writes "pid N" for the command, and "status N" with its wait status. A
 * sweep writes "swept" before it signals a job whose command still runs. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Gives the descriptor, or -1. */
int exit_note_create(const char *folder);

/* Waits until the keeper has gone, for at most PATIENCE_US. */
void exit_note_await_keeper(const char *folder, int64_t patience_us);

/* An end of the command from now on is not its own. */
void exit_note_mark_swept(const char *folder);

/* WAIT_STATUS gets -1 unless the command is known to have ended before any sweep. */
bool exit_note_read(const char *folder, int *wait_status, GError **error);
