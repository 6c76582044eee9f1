/* How many cores a job needs whose submitter did not say. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Under any of its names, with or without a path. */
bool guess_is_mpirun(const char *word);

/* The most ranks that an mpirun or mpiexec in TEXT starts; TEXT is a command line or a shell script. It is
 * SPEC_MOST_CORES for a launcher without a plain count, which takes what there is, and 1 for no launcher. */
int guess_cores(const char *text, size_t size);
