/* The descriptors that a process has from slurmstepd. Slurm may wait for them to close. */
#pragma once

#include <stdbool.h>

/* Makes WANTED[i] descriptor i, and closes all others. */
void inherited_replace(const int *wanted, int count);

/* Closes all but the COUNT in KEPT and, WITH_LOG, the files that are open for appending, as Slurm's log is.
 */
void inherited_close(const int *kept, int count, bool with_log);
