/* What a sleeping thread waits for, found without stopping it. */
#pragma once

#include "watchdog/evidence/sample.h"
#include "watchdog/probe/proc/sockets.h"

/* FED_BY_LAUNCHER: its standard input is a pipe into which a launcher copies ours. */
enum wait waits_classify(int pid, int tid, bool fed_by_launcher, struct sockets *sockets);

/* Whether a thread that sleeps in this system call sleeps on, none the wiser, after a stop. */
bool waits_resume_after_stop(long syscall_number);

/* Whether it is one of those that wait for descriptors, and that at worst start their timeout anew. */
bool waits_repeat_after_stop(long syscall_number);

/* Whether the system call only passes time. */
bool waits_is_pause(long syscall_number);
