/* Reads what is new in one regular file, which may shrink or be rewritten between two reads. */
#pragma once

#include <sys/stat.h>

#include "watchdog/probe/output/scanner.h"

#define LOGFILE_MARK 64

struct logfile {
    off_t offset;
    struct timespec modified;
    char mark[LOGFILE_MARK]; /* the bytes before OFFSET, to notice a file that was rewritten and grew back */
    size_t mark_length;
    struct source *source;
};

/* Takes what the file holds now as old. FD may be -1, which saves a read but leaves no mark. */
void logfile_skip(struct logfile *file, int fd, const struct stat *status);

/* Whether logfile_read has anything to do. */
bool logfile_changed(const struct logfile *file, const struct stat *status);

void logfile_read(struct logfile *file, int fd, const struct stat *status, const char *name,
                  struct scanner *scanner);
