#pragma once

#include "watchdog/loop/session.h"

/* Fills SETTINGS from the site's file. The job's exit status does not pass through us. */
int site_supervise(struct session *session, struct settings *settings, GError **error);
