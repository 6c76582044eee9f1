/* What the agent does for each request of its courier. */
#pragma once

#include "src/queue/agent/agent.h"

/* The reply, which has "error" if the request failed. REPLY_PAYLOAD may get data for it. */
json_t *answers_give(struct agent *agent, json_t *request, GBytes *payload, GBytes **reply_payload);

/* The attempt called NAME, which is made if it is new. */
struct node_attempt *answers_attempt(struct agent *agent, const char *name);
