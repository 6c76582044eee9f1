/* The job's report in the --reports folder, which all of a site's users may write to. */
#pragma once

#include "watchdog/loop/session.h"

struct shared_report;

/* NULL without such a folder, which the other functions accept. The attempts so far were an earlier run's. */
struct shared_report *shared_report_new(const struct session *session);

/* For a job that may be killed outright, and we with it. RUNNING is the attempt as it stands, or NULL. */
void shared_report_update(struct shared_report *report, const struct session *session,
                          const struct result *running);

/* Writes the last version, waits a little for that, and frees REPORT. */
void shared_report_finish(struct shared_report *report, struct session *session, struct events *events);
