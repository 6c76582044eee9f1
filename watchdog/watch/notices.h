/* What the supervisor tells of a running job: warnings, and the live status for the queue. */
#pragma once

#include "watchdog/watch/watch.h"

/* Says it, and logs it in the record. */
void notices_warn(struct session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Those of the last round. SPARING: a verdict would not be acted on. */
void notices_give(struct session *session, struct watch *watch, bool sparing);

/* The warning that the job is about to be ended, if the last round gave it; or NULL. The caller frees it. */
char *notices_last_warning(const struct session *session, const struct watch *watch, bool sparing);

/* HEADER has the attempt's number, host and start. */
void notices_publish(const struct session *session, struct watch *watch, json_t *header, bool ending,
                     bool sparing);

/* Once, for a job that was to be traced. AT_END: no more will be learnt about it. */
void notices_say_why_untraced(struct session *session, struct watch *watch, bool at_end);
