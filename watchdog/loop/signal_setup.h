/* What the supervisor changes about its own process, and a child of the user's must get back. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

/* Carries the seconds of a --snooze. */
#define SIGNAL_SNOOZE (SIGRTMIN + 9)
/* Tells a node's supervisor that a new one has taken its place. */
#define SIGNAL_DISMISS (SIGRTMIN + 10)

struct signal_setup {
    sigset_t mask;
    bool ignores_children;
    struct rlimit open_files;
    int signals; /* a signalfd for all that we handle */
};

/* Blocks signals, which then come through the descriptor, and makes us a subreaper. Call it before any
 * thread starts. */
struct signal_setup signal_setup_apply(void);

/* For a child between fork and exec. */
void signal_setup_restore(const struct signal_setup *signal_setup);

/* Lets SIGNAL have its default effect on us, once. */
void signal_setup_raise(int signal);
