/* The process that Slurm takes for the batch script. It passes on signals, copies our messages to Slurm's
 * log, and ends as the job did, whatever becomes of the supervisor and the keeper. */
#pragma once

#include <sys/types.h>

/* All signals must be blocked, and we must be a subreaper. SOCKET brings struct keeper_message. */
_Noreturn void task_run(pid_t job, pid_t supervisor, int socket, int log);
