/* The agent's part in setting up an engine. A process of its own does the work under a lock, so the agent
 * goes on answering, and a lost connection interrupts nothing. */
#pragma once

#include "src/queue/agent/agent.h"

/* The courier puts these in the attempt's folder, below the digest. */
#define DEPLOYMENT_FILES "files"
#define DEPLOYMENT_ARCHIVE "archive"

#define DEPLOYMENT_ABSENT "absent"
#define DEPLOYMENT_BUSY "busy"
#define DEPLOYMENT_READY "ready"

/* Gives one of those three states, or NULL. REQUEST has an engine spec's "setup", the "digest" of that and
 * its files, and whether those were "sent" to the attempt's FOLDER. */
const char *deployment_advance(const struct agent *agent, const char *folder, const json_t *request,
                               GError **error);
