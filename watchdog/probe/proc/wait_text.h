/* What a sleeping thread waits for, in words: the file, the lock and its holder, the pipe, the peer or the
 * timer. */
#pragma once

#include "watchdog/probe/proc/proctree.h"
#include "watchdog/probe/proc/sockets.h"

/* Such as "waits for a lock on /data/run.db, held by sqlite3 (pid 412)". NULL if the thread runs, waits for a
 * child, or nothing is known. The caller frees it. */
char *wait_text(int pid, int tid, const struct proctree *tree, const struct sockets *sockets);
