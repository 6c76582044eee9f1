/* Each rank's share of time in MPI, sampled from outside. */
#pragma once

#include "watchdog/watch/watch.h"

/* Samples the ranks' main threads for some seconds, and sets the "in_mpi" of their members. */
void shares_sample(struct watch *watch, struct events *events);
