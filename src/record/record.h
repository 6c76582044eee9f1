/* An attempt's folder: all that the supervisor and the queue share. doc/maintainers/formats.md describes its
 * files. */
#pragma once

#include <sys/types.h>

#include "src/base/worker.h"
#include "src/record/json.h"

#define RECORD_FORMAT 1
#define REPORT_FORMAT 1
/* A folder whose name is given with this ending is not made if it is missing. */
#define RECORD_EXISTING "/."

/* The supervisor's side. */

struct record;

/* Takes FOLDER's lock for as long as the process lives, and logs START, to which "event", "format", "inode"
 * and "time" are added. The record follows a folder that is moved. Fails on a folder that was used before, so
 * an attempt started twice runs once. */
struct record *record_create(const char *folder, json_t *start, GError **error);
void record_close(struct record *record);

/* The descriptor for the keeper, as in exit_note.h; -1 without one, or for a RECORD of NULL. */
int record_exit_note(const struct record *record);

/* From now on record_append, record_publish and record_cancel_requested leave their I/O to WORKER, and tell
 * of no error. It must be idle for record_finish and record_close. */
void record_use_worker(struct record *record, struct worker *worker);

/* Appends DETAILS, with "event" and "time" added, to the event log. */
bool record_append(struct record *record, const char *event, json_t *details, GError **error);

/* Replaces the live status. */
bool record_publish(struct record *record, json_t *status, GError **error);

/* Logs the end, with the attempt as the report has it, safe against a power cut. */
bool record_finish(struct record *record, json_t *attempt, GError **error);

/* With a worker the answer may be an old one, and a SIGCHLD follows when it changes. */
bool record_cancel_requested(struct record *record);

/* The reader's side. It is valid only on the supervisor's own host. */

enum record_state {
    RECORD_UNKNOWN,   /* the check itself failed */
    RECORD_UNSTARTED, /* the job has not run; starting a supervisor, perhaps again, is harmless */
    RECORD_ALIVE,
    RECORD_ENDED,
    RECORD_LOST, /* the supervisor died first; `yawatch --sweep FOLDER` ends what it left */
};

/* For RECORD_ENDED, ATTEMPT gets the report's entry. ERROR is set for RECORD_UNKNOWN. */
enum record_state record_check(const char *folder, json_t **attempt, GError **error);

/* The "start" event and the live status, or NULL while there is none. */
json_t *record_read_start(const char *folder);
json_t *record_read_status(const char *folder);

/* The "verdict" event, which comes before a supervisor reaps its job; or NULL. */
json_t *record_read_verdict(const char *folder);

/* Whether FOLDER is a copy, and not the one that its supervisor wrote in. */
bool record_is_copy(const char *folder);

/* The process that holds the lock, or 0. */
pid_t record_supervisor(const char *folder);

/* Has the supervisor reap the job as cancelled, now or as soon as it starts. Harmless to repeat. */
bool record_request_cancel(const char *folder, GError **error);
