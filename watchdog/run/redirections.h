/* The files that a command's text sends output to. A step may be over before any round has seen them open. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Adds to PATHS, a set that owns them, each file that COMMAND or a script among its first words names after >
 * or tee, if it has changed since the real time SINCE_US. It reads files, and so may block. */
void redirections_find(char *const *command, int64_t since_us, GHashTable *paths);
