/* Which threads count as main threads: each rank's first thread, its children while it is blocked outside
 * MPI, and the script while no launch is live. What any other does is side activity. */
#pragma once

#include "watchdog/evidence/usage.h"

struct main_threads;

struct main_threads *main_threads_new(void);
void main_threads_free(struct main_threads *main_threads);

/* The three must stay valid until the next call. PROBES is asked only about a sleeping rank with children. */
void main_threads_update(struct main_threads *main_threads, const struct sample *sample,
                         const struct usage *usage, const struct probes *probes);

bool main_threads_has_launch(const struct main_threads *main_threads);

/* Whether the process is a rank itself, and not its wrapper or its child. */
bool main_threads_is_rank(const struct main_threads *main_threads, const struct process_sample *process);

/* Whether its first thread counts as a main thread. */
bool main_threads_include(struct main_threads *main_threads, const struct process_sample *process);

/* Whether the script has started it with &. It may be all that the script waits for, so its naps, its excuses
 * and its heavy work count as a main thread's. But what it does lightly is side activity. */
bool main_threads_is_background(const struct main_threads *main_threads,
                                const struct process_sample *process);

/* Whether its children do too, and what it does that no thread accounts for. */
bool main_threads_has_children(struct main_threads *main_threads, const struct process_sample *process);

/* Whether it has a main thread that leaves the work to its other threads. */
bool main_threads_has_workers(struct main_threads *main_threads, const struct process_sample *process);

/* The actor of a sign. THREAD is NULL for the process as a whole. */
struct sign main_threads_sign(const struct main_threads *main_threads, const struct process_sample *process,
                              const struct thread_sample *thread, enum reason kind, int64_t amount);
