/* Whether an attempt's verdicts are acted on, and what becomes of those that are not. */
#pragma once

#include "watchdog/loop/session.h"

struct site_query;

struct dry_run {
    bool site_pauses;
    bool site_unreadable;
    struct site_query *query; /* one that a hung file system has yet to answer, or NULL */
    GArray *spared;           /* of struct spared_verdict */
    enum verdict verdict;     /* spared in this spell, so that it is told once */
    struct result *last_hang; /* with its evidence, or NULL */
};

struct dry_run dry_run_start(const struct settings *settings);
void dry_run_clear(struct dry_run *dry_run);

/* As far as is known. */
bool dry_run_is_on(const struct dry_run *dry_run, const struct settings *settings);

/* The same before acting on VERDICT. The site's file is read afresh, so that an admin can pause all kills. */
bool dry_run_spares(struct dry_run *dry_run, struct session *session, struct events *events,
                    enum verdict verdict);

/* Takes over RESULT, which would have been the attempt's. */
void dry_run_note_spared(struct dry_run *dry_run, struct result *result);
void dry_run_note_recovery(struct dry_run *dry_run);

/* Adds the spared verdicts to the attempt's RESULT. If the job was ended while it still hung, RESULT also
 * gets the evidence of that hang. INTERRUPTED_US is when a signal asked it to end, or 0. */
void dry_run_conclude(struct dry_run *dry_run, struct result *result, int64_t interrupted_us);
