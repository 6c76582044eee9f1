/* The queue's log, in two files of bounded size. Trouble with it never stops the queue. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LOG_LARGEST_FILE (1024 * 1024)

struct log;

/* The older half is PATH.1. ECHO: lines go to standard error too. */
struct log *log_open(const char *path, bool echo);
void log_close(struct log *log);

void log_write(struct log *log, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Only into the file that is open, for when its name may be another queue's. */
void log_append(struct log *log, const char *message);
