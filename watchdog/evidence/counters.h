/* What the counters say of computing, reading, memory and TCP, and who has written. */
#pragma once

#include "watchdog/evidence/round.h"

/* AFTER_LIBRARY_LINES: MPI has just printed an error, which takes some reading. */
void counters_assess(const struct round *round, bool after_library_lines);

/* For a sample that was inspected, as was the one before. */
void counters_assess_tcp(const struct round *round);

/* Notes what the thread has computed in this round, once that is known to be outside MPI. */
void counters_note_computing(const struct round *round, const struct process_sample *process,
                             const struct thread_sample *thread);
