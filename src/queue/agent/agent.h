/* The queue's program on a node. It answers its courier on standard input and output, and keeps nothing that
 * a successor cannot read again from the attempts' folders. Every request is harmless to repeat. */
#pragma once

#include "src/queue/placement/placement.h"
#include "src/queue/transfer/channel.h"

/* In an attempt's folder. */
#define AGENT_WORK "work"
#define AGENT_OUTPUT "stdout"
#define AGENT_ERROR "stderr"
/* Below this many free bytes, a node starts no job. */
#define AGENT_LEAST_ROOM (1024 * 1024)

struct agent {
    char *root;
    char *folder; /* of this queue's attempts */
    char **environment;
    struct placement *placement;
    GHashTable *attempts; /* of struct node_attempt, by name */
};

/* Serves the place called KEY in the current folder. With NULL, it only greets. */
bool agent_run(const char *key, GError **error);
