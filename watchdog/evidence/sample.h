/* What the probes tell the judge about one host's part of a job. Counters are totals, and times are of the
 * monotonic clock, with 0 for never. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "watchdog/evidence/sign.h"

enum role {
    ROLE_SCRIPT,   /* anything around the launcher */
    ROLE_LAUNCHER, /* what it burns and copies is not the job's progress */
    ROLE_FILTER,   /* reads the launcher's output from a pipe, as tee does */
    ROLE_RANK,     /* a rank, its wrapper or its child */
};

enum wait {
    WAIT_OTHER,
    WAIT_TIMER,
    WAIT_STORAGE,
    WAIT_PEER,  /* a TCP connection or FIFO whose other end is not the job's */
    WAIT_INPUT, /* the standard input that we were given */
    WAIT_THREAD,
    WAIT_CHILD,       /* or any signal */
    WAIT_FILE_CHANGE, /* through inotify, as in tail -f */
    WAIT_ANY_PEER,    /* any other socket that may lead outside, such as a listener */
};

/* For a wait that has a time limit, when its length cannot be read. */
#define TIMER_UNKNOWN 1

struct thread_sample {
    int tid;
    int state; /* as in /proc: R, S, D, T, t or Z */
    int64_t run_us;
    int64_t queue_us;
    enum wait wait;
    int64_t turns; /* how often it has got a core */
    int64_t read;
    int64_t written;
    int64_t timer_us;       /* its wait ends by itself within this time; 0 if it does not */
    unsigned recorded_call; /* the enum recorded_call that it is held in, by the recorder's notes; or 0 */
    char name[16];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are grouped by subject. */
struct process_sample {
    int pid;
    int64_t start; /* with the pid, it tells processes apart */
    enum role role;
    int launch; /* with the rank's number, it tells ranks apart */
    int rank;
    int local_size;        /* how many ranks its launch has, if all were started here */
    bool uses_collectives; /* MPI, or in a rank also c10d, gloo or NCCL */
    bool has_gpu;
    int64_t cpu_us;
    int64_t children_cpu_us; /* these two are of children that it has collected */
    int64_t children_faults;
    int64_t major_faults;
    int64_t memory;
    int64_t read; /* these two include threads that have ended, and collected children */
    int64_t written;
    unsigned first_thread;
    unsigned thread_count;
    bool starting;   /* a young launcher that has no rank yet, whose work does count */
    int64_t dirtied; /* bytes of files, also through a mapping */
    int parent;
    bool ignores_interrupts;  /* as a shell has the commands that it starts with &; read only outside launches
                               */
    int64_t tcp_bytes;        /* moved since the last time that it was read */
    bool is_agent;            /* a launcher that starts its ranks again and again, as torchrun does */
    bool lacks_mpi;           /* a rank that is known to do without it */
    int64_t recorded_changes; /* it grows with each MPI call that does something; 0 unless it is traced */
    bool has_share;           /* these two are only for a report */
    double in_mpi;
};

struct output_sample {
    int64_t bytes;
    int64_t library_lines; /* of errors and notices that MPI or its launcher may have printed */
    int64_t novel_us;
    int64_t repeat_us;
    int64_t error_us;
    int64_t sure_error_us; /* the last that healthy jobs do not print */
    int64_t done_us;
    bool reader_blocked;
    bool file_stuck;
    int64_t declared_us; /* the last line that the user has declared progress, with --progress or --watch */
    int64_t counted_us;  /* the last output that counts against --silence */
    int64_t bytes_since_error; /* from the start of the last error line */
};

struct sample {
    int64_t now_us;
    GArray *processes; /* of struct process_sample, parents first */
    GArray *threads;   /* of struct thread_sample */
    struct output_sample output;
    reason_set reasons; /* those that a probe can give by itself, such as what it could not read */

    /* Output flows to the head, so only there can writes be told from output. */
    bool is_part;
    bool spans_nodes;
    struct writers writers_elsewhere; /* since the last sample */

    /* The rest, with the waits, timers, GPUs and TCP bytes, is read only once the counters show no work. */
    bool retransmitting;
    bool fabric_busy;
};

enum place {
    PLACE_UNKNOWN,  /* the sample failed this time */
    PLACE_DENIED,   /* ptrace is not allowed */
    PLACE_OWN_CODE, /* also a callback under MPI, or MPI copying and reducing data */
    PLACE_CLOCK,    /* reading the time, for its own code */
    PLACE_PAUSE,    /* sleeping or yielding, for its own code */
    PLACE_OPENMP,   /* waiting in the OpenMP run-time */
    PLACE_SERVICE,  /* a thread that MPI or another library in calls.h has started for itself */
    PLACE_MPI,      /* or in another call that calls.h knows */
};

#define CALLER_REGISTERS 12

#define PYTHON_PLACE_LINES 3

struct python_place {
    bool is_python;
    /* Hashes, with 0 for none. They are read only for a thread that has been seen to poll. */
    uint32_t instruction;
    uint32_t lines[PYTHON_PLACE_LINES]; /* the innermost first */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are grouped by subject. */
struct stack_sample {
    enum place place;
    char call[48]; /* such as MPI_Recv; empty when it has no name */

    /* The caller's state: when it changes, the call has returned. */
    uint64_t return_address;
    uint64_t frame;
    uint64_t registers[CALLER_REGISTERS];
    unsigned known_registers;
    uint64_t memory_hash; /* weaker: other threads and MPI itself write to the caller's stack */

    uint64_t path_hash; /* of the return addresses in the program's own code */
    bool stopped;       /* taking it has woken the thread */
    bool described;     /* a diagnosis has woken it since the sample before */
    struct python_place python;
};

enum breakpoint_state {
    BREAKPOINT_UNAVAILABLE,
    BREAKPOINT_ARMED,
    BREAKPOINT_HIT,
    BREAKPOINT_TAKING_TURNS, /* armed, but the thread keeps waking and some calls have yet to be watched */
    BREAKPOINT_NEEDLESS,     /* the program has no call that starts a message */
};

/* In place of an address: the calls that start a message, or those that poll. */
#define BREAKPOINT_ON_MESSAGES 0
#define BREAKPOINT_ON_POLLS 1

/* How the evidence asks for more than counters. Tests answer from a capture. */
struct probes {
    void (*inspect)(void *context, struct sample *sample);
    bool (*times)(void *context, int pid, struct thread_sample *thread);
    struct stack_sample (*sample_stack)(void *context, int pid, int tid);
    /* Keeps a breakpoint on ADDRESS. A hit is of the address that was asked for last time. A breakpoint that
     * is not asked for in a round is removed. */
    enum breakpoint_state (*breakpoint)(void *context, int pid, int tid, uint64_t address);
    void *context;
};

static inline struct process_sample *sample_process(const struct sample *sample, unsigned index)
{
    return &g_array_index(sample->processes, struct process_sample, index);
}

static inline struct thread_sample *sample_thread(const struct sample *sample,
                                                  const struct process_sample *process, unsigned index)
{
    return &g_array_index(sample->threads, struct thread_sample, process->first_thread + index);
}

static inline uint64_t sample_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}
