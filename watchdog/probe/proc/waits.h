/* What a sleeping thread waits for, found without stopping it. */
#pragma once

#include "watchdog/probe/proc/procfile.h"
#include "watchdog/probe/proc/sockets.h"

/* Fills in THREAD's wait and timer. FED_BY_LAUNCHER: its standard input is a pipe into which a launcher
 * copies ours. */
void waits_classify(int pid, struct thread_sample *thread, bool fed_by_launcher, struct sockets *sockets);

/* As procfile_syscall, but a call that the kernel has restarted gets its own number back if that can be told.
 */
enum procfile_activity waits_read_call(int pid, int tid, struct procfile_syscall *call);

/* Adds the descriptors that CALL waits for to FDS, of int. */
void waits_list_descriptors(int pid, const struct procfile_syscall *call, GArray *fds);

/* Whether the system call only passes time. */
bool waits_is_pause(long syscall_number);
