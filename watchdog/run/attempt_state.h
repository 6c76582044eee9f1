/* What an attempt's rounds and its conclusion share. */
#pragma once

#include "watchdog/run/dry_run.h"
#include "watchdog/run/reap.h"
#include "watchdog/run/shared_report.h"
#include "watchdog/run/streams.h"
#include "watchdog/watch/binding.h"
#include "watchdog/watch/watch.h"

struct attempt {
    struct session *session;
    int number;
    char *const *command;
    struct events events;
    struct watch *watch;
    struct streams streams;
    struct binding binding;
    struct dry_run dry_run;
    struct shared_report *shared_report;
    int64_t reported_signal_us; /* when the signal came that it was last updated for */
    int64_t warning_hook_due_us;
    bool told_of_outside_work;
    bool stands_aside;      /* for a yawatch inside a site's job */
    json_t *header;         /* the keys that the live status shares with the result */
    struct result *result;  /* set by the first verdict, which stands */
    bool ended_last_launch; /* we did, after its --done line, and the script has started no other */
    int64_t awake_us;       /* the last time at which we were certainly running */
};

/* Takes over EVIDENCE. The exit status is that of a job which we end. */
struct result *attempt_state_result(const struct attempt *attempt, enum verdict verdict, json_t *evidence);

/* Whether a signal has lately asked the job to end. */
bool attempt_state_is_dying(const struct attempt *attempt);

struct reaper attempt_state_reaper(struct attempt *attempt, bool spares_script);
