/* Slurm signals the batch script alone, its process group, or the whole step. The task gets all three kinds,
 * and must pass on the first two, but not the third, which the job has got already. Two idle listeners tell
 * them apart: one in the task's group, and one outside it. */
#pragma once

#include <sys/types.h>

struct listener {
    pid_t pid;
    int socket;
};

struct forwarding {
    pid_t job;
    struct listener in_group;
    struct listener outside;
};

/* All signals must be blocked. Should the task be killed, the job is too. */
struct forwarding forwarding_start(pid_t job);

void forwarding_pass_on(const struct forwarding *forwarding, int signal);
void forwarding_end(const struct forwarding *forwarding);
