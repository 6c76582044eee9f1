/* yaqueued.pid, whose lock makes one queue the only one of its state folder. The lock is the truth; the
 * number in the file is for people. */
#pragma once

#include <sys/types.h>

#include "src/queue/protocol/home.h"

#define PIDFILE_NAME "yaqueued.pid"

/* Opens it, or gives -1. Closing any descriptor of the file gives up the lock. */
int pidfile_open(const struct home *home, GError **error);

/* Takes the lock and writes our pid. Fails with the code EAGAIN when another queue has it. */
bool pidfile_claim(int fd, GError **error);

/* Ends the queue that has the lock, if any, and waits until it is gone. */
bool pidfile_stop_holder(int fd, GError **error);

void pidfile_release(int fd);
