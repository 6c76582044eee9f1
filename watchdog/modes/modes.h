/* What yawatch does besides supervising. Each returns the exit status, with ERROR set when it is our own. */
#pragma once

#include "watchdog/loop/session.h"

/* Classifies finished logs; "-" or no file at all is standard input. */
int scan_logs(const struct session *session, char *const *files, bool as_json);

/* Diagnoses a job that is running already, and never signals it. */
int attach_to_job(struct session *session, int pid, bool as_json, GError **error);

/* The same for the Slurm job that the user's text ID names, on all its nodes. It adapts the SETTINGS. */
int diagnose_slurm_job(struct session *session, struct settings *settings, const char *id, bool as_json,
                       GError **error);

/* Gives more time to the job that PID supervises or belongs to. */
int snooze_job(int pid, const char *duration, GError **error);

/* Ends whatever the lost attempt that was recorded in FOLDER has left. */
int sweep_attempt(struct session *session, const char *folder, GError **error);

/* Watches this node's part of a job for its head, which sends the SETTINGS. */
int serve_node(struct session *session, struct settings *settings, const char *name, GError **error);

/* Tells what can be seen on this machine. */
int doctor_examine(struct session *session);

/* Prints each setting, and where it came from. */
int show_config(const struct session *session);
