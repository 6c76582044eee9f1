/* Starts a child process that keeps nothing of ours by accident: no descriptor above standard error, and no
 * blocked or ignored signal. The caller collects it. Not for a process with threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* As a stream, /dev/null. */
#define CHILD_NO_STREAM (-1)
#define CHILD_STREAMS(input, output, error) ((const int[]){input, output, error})

struct child_options {
    const int *streams; /* CHILD_STREAMS, or NULL for ours */
    const char *name;   /* as ps shows it, or NULL */
    bool own_session;
    bool dies_with_parent;
    bool keeps_descriptors; /* for a child that goes on as this program */
};

/* As fork(2): 0 in the child. OPTIONS may be NULL. */
pid_t child_fork(const struct child_options *options, GError **error);

/* The child runs ARGV, which is looked for in PATH. If it cannot, it says why and exits with 127. */
pid_t child_spawn(const char *const *argv, const struct child_options *options, GError **error);

/* A file without a name that holds TEXT, as a child's standard input; or -1. */
int child_input(const char *text, GError **error);

/* Kills CHILD, unless it has been collected, after which its pid could be anyone's. */
void child_kill(pid_t child);
