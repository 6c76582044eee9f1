/* Learns where a job runs from the starters, such as ssh and srun, among its processes. The job itself is not
 * changed, so the user's own launch agent and flags keep working. */
#pragma once

#include "watchdog/probe/proc/roles.h"

struct starters {
    GPtrArray *hosts;                  /* that a launcher reaches with ssh */
    int ssh_launch;                    /* the newest such launcher, or 0 */
    char **ssh;                        /* the program, with the options that say how to connect; or NULL */
    const struct launcher *allocation; /* it starts ranks on the nodes of our own allocation; or NULL */
    bool unfollowed;                   /* something that we cannot follow */
};

struct starters starters_find(const struct proctree *tree, const struct roles *roles);
void starters_clear(struct starters *starters);

/* Splits an ssh command line. Returns the host, which is a word of ARGV, or NULL. The options that say how to
 * connect are added to OPTIONS as copies. */
const char *starters_parse_ssh(char *const *argv, GPtrArray *options);

typedef struct starters Starters;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Starters, starters_clear)
