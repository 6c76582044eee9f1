/* Stops threads for an instant with ptrace, and keeps debug registers armed in them. No thread is left
 * stopped, and every signal that we intercept is passed on. For the main thread only, with SIGCHLD blocked.
 * It may swallow a SIGCHLD, so the caller collects its children after using it. */
#pragma once

#include "watchdog/evidence/sample.h"
#include "watchdog/probe/trace/machine.h"
#include "watchdog/probe/trace/python_copy.h"
#include "watchdog/probe/trace/round_wait.h"

struct tracer;

struct snapshot {
    struct machine_state state;
    uint64_t stack_address;
    size_t stack_length;
};

/* Where a snapshot goes. */
struct snapshot_target {
    struct snapshot *snapshot;
    unsigned char *stack;
    size_t capacity;
    struct python_copy *python; /* or NULL */
};

enum snapshot_result {
    SNAPSHOT_TAKEN,
    SNAPSHOT_MISSED,
    SNAPSHOT_DENIED,
};

struct breakpoint_request {
    int pid;
    int tid;
    const uint64_t *addresses;
    size_t count;
    bool runs_own_code; /* before a hit, and not only the rest of one MPI call */
    bool has_children;
};

/* Debug registers outlive their tracer, so someone else must know of them before they are set. Returns
 * false if nobody can. */
typedef bool tracer_guard_fn(int tid, bool armed, void *context);

/* WAIT may be NULL. */
struct tracer *tracer_new(tracer_guard_fn *guard, round_wait_fn *wait, void *context);
void tracer_free(struct tracer *tracer);

/* Copies the registers, the top of the stack, and the Python frames. A sleeping thread is not woken,
 * and so shows only two registers, unless THOROUGH and it would not notice. A running one is missed if it
 * may be in a large transfer. */
enum snapshot_result tracer_snapshot(struct tracer *tracer, int pid, int tid, bool thorough,
                                     const struct snapshot_target *target);

/* How many stops it has caused so far. */
unsigned tracer_stops(const struct tracer *tracer);

/* Returns false where the thread could notice. */
bool tracer_arm(struct tracer *tracer, const struct breakpoint_request *request);

/* A hit is told once, and has disarmed the thread. */
enum breakpoint_state tracer_check(struct tracer *tracer, int tid);

/* A thread that would notice the stop stays traced, until a tracer_tend finds that it no longer would. */
void tracer_disarm(struct tracer *tracer, int tid);
void tracer_tend(struct tracer *tracer);

/* Disarms all threads now, whatever they are doing. */
void tracer_force_disarm(struct tracer *tracer);
bool tracer_has_armed_threads(const struct tracer *tracer);

/* Takes what waitpid gave for any process or thread. */
void tracer_on_status(struct tracer *tracer, int tid, int status);
