/* What one run of yawatch keeps across its attempts. */
#pragma once

#include <stdio.h>

#include "src/base/settings.h"
#include "src/record/record.h"
#include "watchdog/loop/signal_setup.h"
#include "watchdog/loop/stderr_writer.h"

struct session {
    const struct settings *settings;
    const GPtrArray *library; /* of signatures */
    char *const *command;
    int first_attempt;
    const char *record_folder; /* or NULL */
    FILE *capture;             /* or NULL */

    struct signal_setup signal_setup;
    struct stderr_writer stderr_writer;
    struct record *record; /* or NULL */
    char *marker;          /* of the attempt under way */
    int retries;
    json_t *attempts; /* those that have ended */
    bool interrupted; /* someone has asked the job to end, so it is not run again */
    int die_of;       /* the signal that we should end with, or 0 */
};

static inline bool session_keeps_report(const struct session *session)
{
    return session->record || settings_text(session->settings, SETTING_REPORT);
}
