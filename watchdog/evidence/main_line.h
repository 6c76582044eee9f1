/* Which threads and processes are the job's main line: each rank's main thread, its children while it is
 * blocked outside MPI, and the script while no launch is live. */
#pragma once

#include "watchdog/evidence/usage.h"

struct main_line;

struct main_line *main_line_new(void);
void main_line_free(struct main_line *main_line);

/* The three must stay valid until the next call. PROBES is asked only about a sleeping rank with children. */
void main_line_update(struct main_line *main_line, const struct sample *sample, const struct usage *usage,
                      const struct probes *probes);

bool main_line_has_launch(const struct main_line *main_line);

/* Whether the process is a rank itself, and not its wrapper or its child. */
bool main_line_is_rank(const struct main_line *main_line, const struct process_sample *process);

/* Whether its main thread is on the main line. */
bool main_line_has(struct main_line *main_line, const struct process_sample *process);

/* Whether the script has started it with &. It may be all that the script waits for, so its naps, its excuses
 * and its heavy work count as the main line's. But what it does lightly is side activity. */
bool main_line_is_background(const struct main_line *main_line, const struct process_sample *process);

/* Whether its children are too, and what it does that no thread accounts for. */
bool main_line_has_children(struct main_line *main_line, const struct process_sample *process);

/* Whether its main thread is on the main line but leaves the work to its other threads. */
bool main_line_has_workers(struct main_line *main_line, const struct process_sample *process);

/* The actor of a sign. THREAD is NULL for the process as a whole. */
struct sign main_line_sign(const struct main_line *main_line, const struct process_sample *process,
                           const struct thread_sample *thread, enum reason kind, int64_t amount);
