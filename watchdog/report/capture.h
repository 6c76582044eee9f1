/* Writes down all that the evidence and the judge are given, a line of JSON for each round, so that a verdict
 * can be replayed. Every function takes NULL for no capture. */
#pragma once

#include <stdio.h>

#include "watchdog/judge/judge.h"
#include "watchdog/nodes/roster.h"

#define CAPTURE_FORMAT 3

/* Each struct is a list of numbers in this order. A later format only appends. */
#define CAPTURE_OUTPUT(FIELD)                                                                                \
    FIELD(bytes)                                                                                             \
    FIELD(library_lines)                                                                                     \
    FIELD(novel_us)                                                                                          \
    FIELD(repeat_us)                                                                                         \
    FIELD(error_us)                                                                                          \
    FIELD(sure_error_us)                                                                                     \
    FIELD(done_us)                                                                                           \
    FIELD(reader_blocked) FIELD(file_stuck) FIELD(declared_us) FIELD(counted_us) FIELD(bytes_since_error)
#define CAPTURE_PROCESS(FIELD)                                                                               \
    FIELD(pid)                                                                                               \
    FIELD(start)                                                                                             \
    FIELD(role)                                                                                              \
    FIELD(launch)                                                                                            \
    FIELD(rank)                                                                                              \
    FIELD(local_size)                                                                                        \
    FIELD(uses_collectives)                                                                                  \
    FIELD(has_gpu)                                                                                           \
    FIELD(cpu_us)                                                                                            \
    FIELD(children_cpu_us)                                                                                   \
    FIELD(children_faults)                                                                                   \
    FIELD(major_faults)                                                                                      \
    FIELD(memory)                                                                                            \
    FIELD(read)                                                                                              \
    FIELD(written)                                                                                           \
    FIELD(thread_count)                                                                                      \
    FIELD(starting)                                                                                          \
    FIELD(dirtied)                                                                                           \
    FIELD(parent)                                                                                            \
    FIELD(tcp_bytes) FIELD(ignores_interrupts) FIELD(is_agent) FIELD(lacks_mpi) FIELD(recorded_changes)
#define CAPTURE_THREAD(FIELD)                                                                                \
    FIELD(tid)                                                                                               \
    FIELD(state)                                                                                             \
    FIELD(run_us) FIELD(queue_us) FIELD(wait) FIELD(turns) FIELD(read) FIELD(written) FIELD(timer_us)
#define CAPTURE_SAMPLE(FIELD)                                                                                \
    FIELD(now_us) FIELD(reasons) FIELD(is_part) FIELD(retransmitting) FIELD(fabric_busy) FIELD(spans_nodes)
#define CAPTURE_PYTHON(FIELD)                                                                                \
    FIELD(is_python) FIELD(instruction) FIELD(lines[0]) FIELD(lines[1]) FIELD(lines[2])
#define CAPTURE_NODE(FIELD) FIELD(wanted) FIELD(unreachable) FIELD(garbled) FIELD(heard_us) FIELD(was_fresh)
#define CAPTURE_ROSTER(FIELD) FIELD(late_us) FIELD(counted_us) FIELD(done_us) FIELD(step_pending)

struct capture;

/* JUDGE is read for its windows, and in each round for snoozes and new starts. */
struct capture *capture_new(FILE *file, const struct judge *judge);
void capture_free(struct capture *capture);

/* Returns probes that note what REAL answers in this round. */
struct probes capture_begin_round(struct capture *capture, const struct probes *real);

void capture_note_quick_check(struct capture *capture, int64_t now_us, const struct output_sample *output,
                              bool resting);
void capture_note_sample(struct capture *capture, const struct sample *sample, bool resting);

/* After the merge. ROSTER is NULL for a job on one node. */
void capture_note_nodes(struct capture *capture, const struct roster *roster);

void capture_note_skip(struct capture *capture, int64_t gap_us);
void capture_end_round(struct capture *capture, const struct ruling *ruling);
