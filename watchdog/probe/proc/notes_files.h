/* Reads the recorder's notes from outside the ranks. A thread of ours checks at random times whether each
 * rank is in a call, because a clock in every call would cost the rank more than all the rest. */
#pragma once

#include "watchdog/probe/proc/proctree.h"

struct notes_files;

struct notes_files *notes_files_new(void);
void notes_files_free(struct notes_files *files);

/* Fills in what the notes of MEMBER say now: its count of changes, its share of time in MPI, and the calls of
 * its THREADS. The member keeps their state. */
void notes_files_sample(struct notes_files *files, struct member *member, struct process_sample *process,
                        struct thread_sample *threads);

/* Lets go of the notes that were not sampled since the last call. */
void notes_files_sweep(struct notes_files *files);

/* A block for rank_notes_check, or NULL if there is none or it changed meanwhile. */
GBytes *notes_files_read(const struct member *member, size_t most_bytes);
