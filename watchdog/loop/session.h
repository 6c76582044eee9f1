/* What one run of yawatch keeps across its attempts. */
#pragma once

#include <stdio.h>

#include "src/base/settings.h"
#include "src/record/record.h"
#include "src/record/result.h"
#include "watchdog/loop/events.h"
#include "watchdog/loop/stderr_writer.h"

/* A job that Slurm's plugin has started below us. */
struct site {
    pid_t keeper;
    const char *marker;
    bool has_yielded; /* to a yawatch of the job's own, which writes its own report */
};

struct session {
    const struct settings *settings;
    const GPtrArray *library; /* of signatures */
    char *const *command;
    int first_attempt;
    const char *record_folder; /* or NULL */
    FILE *capture;             /* or NULL */
    struct site *site;         /* or NULL */

    struct signal_setup signal_setup;
    struct stderr_writer stderr_writer;
    struct record *record;        /* or NULL */
    struct worker *record_worker; /* or NULL */
    char *marker;                 /* of the attempt under way */
    int retries;
    GPtrArray *results;    /* of the attempts that have ended */
    int64_t time_limit_us; /* when the last attempt's --time runs out */
    bool interrupted;      /* someone has asked the job to end, so it is not run again */
    bool has_stuck_thread; /* so we must leave by _exit, and free nothing that it uses */
    int die_of;            /* the signal that we should end with, or 0 */
};

/* Until when a file that keeps us waiting from NOW_US on may do so, given signals and --time. */
int64_t session_file_deadline(const struct session *session, bool interrupted, int64_t now_us);

/* Waits until WORKER is idle, for PATIENCE_US at most and not beyond that deadline. Returns whether it is. */
bool session_await(struct session *session, struct events *events, struct worker *worker,
                   int64_t patience_us);

/* The same, and frees it if it is idle. Otherwise its tasks' data must stay. */
bool session_retire(struct session *session, struct events *events, struct worker *worker,
                    int64_t patience_us);

/* Does TASK in a thread of its own, and waits for it likewise. */
bool session_call(struct session *session, struct events *events, worker_task_fn *task, void *data,
                  int64_t patience_us);

/* Whether a report is certain. Without one, the other nodes' ranks are not listed while the job runs. */
static inline bool session_keeps_report(const struct session *session)
{
    return session->record || settings_text(session->settings, SETTING_REPORT) ||
           settings_text(session->settings, SETTING_REPORTS);
}
