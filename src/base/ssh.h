/* The ssh command of every connection that we make: it never prompts or forwards, and notices a dead link. */
#pragma once

#include <glib.h>

/* Of two values for an option, ssh takes the first. The lists end with NULL, and may be NULL. */
struct ssh_options {
    const char *program;           /* NULL for ssh */
    const char *const *overriding; /* options that beat the two times */
    int pulse_s;                   /* how often a silent host is probed */
    int connect_s;
    const char *const *yielding; /* options that those times beat */
};

/* Appends the words before the host's name to ARGV, newly allocated. */
void ssh_append_command(GPtrArray *argv, const struct ssh_options *options);
