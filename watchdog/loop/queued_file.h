/* A stream whose writes never block. */
#pragma once

#include <stdio.h>

#include "src/base/worker.h"

/* What is written to the result, WORKER writes to FD, which stays open. While it is far behind, writes fail.
 */
FILE *queued_file_open(int fd, struct worker *worker);

/* Has WORKER write a copy of BYTES to FD. Returns false, and drops them, while it is far behind. */
bool queued_file_write(int fd, struct worker *worker, const char *bytes, size_t length);
