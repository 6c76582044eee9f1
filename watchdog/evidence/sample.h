/* What the probes tell the judge about one host's part of a job. Counters are totals, and times are of the
 * monotonic clock, with 0 for never. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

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
    WAIT_PEER,  /* a socket or FIFO whose other end is not the job's */
    WAIT_INPUT, /* the standard input that we were given */
};

/* Why the evidence is not enough to call a job stuck. */
enum unseen {
    UNSEEN_NOTHING,
    UNSEEN_BREAKPOINT, /* the mildest: a sure error makes up for it */
    UNSEEN_STACK,
    UNSEEN_PTRACE,
    UNSEEN_DEBUGGER,
    UNSEEN_COUNTERS,
    UNSEEN_RANKS,
    UNSEEN_REMOTE,
    UNSEEN_NODE,
    UNSEEN_COUNT,
};

struct thread_sample {
    int tid;
    int state; /* as in /proc: R, S, D, T, t or Z */
    int64_t run_us;
    int64_t queue_us;
    enum wait wait;
    int64_t turns; /* how often it has got a core */
};

struct process_sample {
    int pid;
    int64_t start; /* with the pid, it tells processes apart */
    enum role role;
    int launch; /* with the rank's number, it tells ranks apart */
    int rank;
    int local_size; /* how many ranks its launch has, if all were started here */
    bool uses_mpi;
    bool has_gpu;
    int64_t cpu_us;
    int64_t children_cpu_us; /* these two are of children that it has collected */
    int64_t children_faults;
    int64_t major_faults;
    int64_t memory;
    int64_t read;
    int64_t written;
    unsigned first_thread;
    unsigned thread_count;
    bool starting;   /* a young launcher that has no rank yet, whose work does count */
    int64_t dirtied; /* bytes of files, also through a mapping */
};

struct output_sample {
    int64_t bytes;
    int64_t noise_lines;
    int64_t novel_us;
    int64_t repeat_us;
    int64_t error_us;
    int64_t sure_error_us; /* the last that healthy jobs do not print */
    int64_t done_us;
    bool reader_blocked;
    bool file_stuck;
};

struct sample {
    int64_t now_us;
    GArray *processes; /* of struct process_sample, parents first */
    GArray *threads;   /* of struct thread_sample */
    struct output_sample output;
    enum unseen unseen;
    enum unseen elsewhere; /* what other nodes' supervisors could make up for */
    bool plainly_alive;    /* a quick_check or another node has just shown it */

    /* Output flows to the head, so only there can writes be told from output. */
    bool is_part;
    bool spans_nodes;
    int64_t written_elsewhere;

    /* The rest, with each thread's wait and has_gpu, is read only once the counters above show nothing. */
    int64_t tcp_bytes; /* moved since the last time that it was read */
    bool retransmitting;
    bool fabric_busy;
};

enum place {
    PLACE_UNKNOWN,  /* the look failed this time */
    PLACE_DENIED,   /* looks are not allowed */
    PLACE_OWN_CODE, /* also a callback under MPI, or MPI copying and reducing data */
    PLACE_CLOCK,    /* reading the time, for its own code */
    PLACE_PAUSE,    /* sleeping or yielding, for its own code */
    PLACE_OPENMP,   /* waiting in the OpenMP run-time */
    PLACE_SERVICE,  /* a thread that the MPI library started for itself */
    PLACE_MPI,
};

#define CALLER_REGISTERS 12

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
};

enum breakpoint_state {
    BREAKPOINT_UNAVAILABLE,
    BREAKPOINT_ARMED,
    BREAKPOINT_HIT,
    BREAKPOINT_TAKING_TURNS, /* armed, but the thread keeps waking and some calls have yet to be watched */
    BREAKPOINT_NEEDLESS,     /* the program has no call that starts a message */
};

/* How the judge asks for more than counters. Tests answer from a capture. */
struct probes {
    void (*inspect)(void *context, struct sample *sample);
    bool (*times)(void *context, int pid, struct thread_sample *thread);
    struct stack_sample (*sample_stack)(void *context, int pid, int tid);
    /* Keeps a breakpoint on ADDRESS or, for 0, on the calls that start a message. A breakpoint that is not
     * asked for in a round is removed. */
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
