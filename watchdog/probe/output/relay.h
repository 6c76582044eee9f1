/* Carries one of the job's output streams to ours, past the scanner. It has a thread of its own, so that a
 * slow reader holds up the job, as it would without us, but never the supervisor. */
#pragma once

#include "watchdog/probe/output/scanner.h"

struct relay;

/* The job gets a terminal if DESTINATION is one, so that it buffers and colours as it would without us. The
 * thread runs from now on. */
struct relay *relay_open(int destination, struct source *source, GError **error);

int relay_job_end(const struct relay *relay);
int relay_our_end(const struct relay *relay);

/* Call it once the job holds its end. */
void relay_on_job_start(struct relay *relay);

void relay_copy_window_size(const struct relay *relay);

/* Whether our reader has kept a write waiting, and whether it has gone for good. */
bool relay_is_blocked(const struct relay *relay, int64_t now_us);
bool relay_is_broken(const struct relay *relay);

/* Sets MID_LINE to whether the last line is unfinished, if anything was passed on since the last call. */
void relay_update_mid_line(struct relay *relay, bool *mid_line);

/* The errno of the first write that failed, or 0. While writes fail, so do the job's own. */
int relay_error(const struct relay *relay);

/* Whether bytes that the job was told it had written are gone. A terminal that has hung up does not count. */
bool relay_has_lost_bytes(const struct relay *relay);

/* Asks it to pass on what is left and stop. Then relay_has_finished becomes true, with a SIGCHLD. */
void relay_drain(struct relay *relay);
bool relay_has_finished(const struct relay *relay);

/* Only for a relay that has finished, or whose job never started. */
void relay_free(struct relay *relay);
