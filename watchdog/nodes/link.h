/* An ssh, srun or the like of ours, with a node supervisor at its far end. No call waits for the network. */
#pragma once

#include <sys/types.h>

#include "launchers/reach.h"
#include "watchdog/nodes/frames.h"

struct link {
    char **argv;
    char **environment;
    pid_t pid;
    int requests; /* -1 while it is down */
    int replies;
    struct frames *frames;
    char *complaint;   /* its last line that was no message */
    GPtrArray *answer; /* all such lines, for a question; else NULL */
    frames_message_fn *on_message;
    void *context;
};

/* NAME tells this link's supervisors from others of the job. The link starts out down. */
struct link *link_new(const struct reach_part *part, const char *name, int64_t lost_after_us,
                      frames_message_fn *on_message, void *context);

/* One that runs QUESTION, a shell command, on this host. */
struct link *link_new_question(const char *question);
void link_free(struct link *link);

bool link_connect(struct link *link);

/* Hands over what has come. Returns false when the link has just gone down. */
bool link_read(struct link *link);

/* A request that does not fit in the pipe is dropped. */
void link_send(const struct link *link, const json_t *request);
