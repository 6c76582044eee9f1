/* Writes the report after each attempt, from a thread: to --report or, once there is a hang to tell of, to
 * the user's folder. */
#pragma once

#include "watchdog/loop/session.h"

struct reporter;

struct reporter *reporter_new(void);

/* Of the session's results. It waits only a moment, so that a rerun can start. */
void reporter_write(struct reporter *reporter, struct session *session, struct events *events);

/* Writes the last report, waits for it as long as signals and --time allow, and frees REPORTER. */
void reporter_finish(struct reporter *reporter, struct session *session, struct events *events);

/* Whether an attempt has hung or was cut short, so that its owner will want the report. */
bool reporter_has_evidence(const GPtrArray *results);

void reporter_announce(struct session *session, const char *path);
