/* The MPI calls that the recorder follows. Every argument of theirs is an integer or a pointer, so one
 * wrapper fits each MPI. A call's status, request or new communicator is its last argument, and a tag follows
 * its peer. A file or a window has an order of collectives too, and is noted as a communicator. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whom a call has to wait for. */
enum pattern {
    PATTERN_NONE,
    PATTERN_SEND,
    PATTERN_SYNCHRONOUS_SEND,
    PATTERN_ALL_REQUESTS,
    PATTERN_ANY_REQUEST,
    PATTERN_ALL_MEMBERS,
    PATTERN_FROM_ROOT,
    PATTERN_TO_ROOT,
    PATTERN_SOME_MEMBERS, /* which of them depends on its counts, or on the implementation */
    PATTERN_LOWER_MEMBERS,
    PATTERN_NEIGHBOURS,
};

#define NO_ARGUMENT 15

/* A collective and its non-blocking twin. */
#define RECORDED_PAIR(CALL, name, twin, arity, twin_arity, pattern, root)                                    \
    CALL(name, arity, collective, pattern, (arity)-1, root)                                                  \
    CALL(twin, twin_arity, start_collective, pattern, (arity)-1, root)

/* CALL(name, arity, what follows it, pattern, position of the communicator, of the peer or root) */
/* clang-format off */
#define RECORDED_CALLS(CALL) \
    CALL(Init,                  2, init,            NONE,             NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Init_thread,           4, init,            NONE,             NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Finalize,              0, finalize,        NONE,             NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Send,                  6, send,            SEND,              5, 3) \
    CALL(Rsend,                 6, send,            SEND,              5, 3) \
    CALL(Ssend,                 6, send,            SYNCHRONOUS_SEND,  5, 3) \
    CALL(Bsend,                 6, send,            NONE,              5, 3) \
    CALL(Recv,                  7, receive,         NONE,              5, 3) \
    CALL(Mrecv,                 5, other,           NONE,             NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Sendrecv,             12, exchange,        SEND,             10, 3) \
    CALL(Sendrecv_replace,      9, exchange,        SEND,              7, 3) \
    CALL(Probe,                 4, probe,           NONE,              2, 0) \
    CALL(Mprobe,                5, receive,         NONE,              2, 0) \
    CALL(Iprobe,                5, poll,            NONE,              2, 0) \
    CALL(Improbe,               6, poll,            NONE,              2, 0) \
    CALL(Isend,                 7, start_send,      SEND,              5, 3) \
    CALL(Irsend,                7, start_send,      SEND,              5, 3) \
    CALL(Issend,                7, start_send,      SYNCHRONOUS_SEND,  5, 3) \
    CALL(Ibsend,                7, start_send,      NONE,              5, 3) \
    CALL(Irecv,                 7, start_receive,   NONE,              5, 3) \
    CALL(Isendrecv,            12, start_exchange,  SEND,             10, 3) \
    CALL(Isendrecv_replace,     9, start_exchange,  SEND,              7, 3) \
    CALL(Send_init,             7, prepare_send,    SEND,              5, 3) \
    CALL(Rsend_init,            7, prepare_send,    SEND,              5, 3) \
    CALL(Ssend_init,            7, prepare_send,    SYNCHRONOUS_SEND,  5, 3) \
    CALL(Bsend_init,            7, prepare_send,    NONE,              5, 3) \
    CALL(Recv_init,             7, prepare_receive, NONE,              5, 3) \
    CALL(Start,                 1, start,           NONE,             NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Startall,              2, start,           NONE,             NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Cancel,                1, cancel,          NONE,             NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Request_free,          1, free_request,    NONE,             NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Wait,                  2, completion,      ALL_REQUESTS,     NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Waitall,               3, completion,      ALL_REQUESTS,     NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Waitany,               4, completion,      ANY_REQUEST,      NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Waitsome,              5, completion,      ANY_REQUEST,      NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Test,                  3, completion,      ALL_REQUESTS,     NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Testall,               4, completion,      ALL_REQUESTS,     NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Testany,               5, completion,      ANY_REQUEST,      NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Testsome,              5, completion,      ANY_REQUEST,      NO_ARGUMENT, NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Barrier,              Ibarrier,              1,  2, ALL_MEMBERS,   NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Bcast,                Ibcast,                5,  6, FROM_ROOT,     3) \
    RECORDED_PAIR(CALL, Scatter,              Iscatter,              8,  9, FROM_ROOT,     6) \
    RECORDED_PAIR(CALL, Scatterv,             Iscatterv,             9, 10, FROM_ROOT,     7) \
    RECORDED_PAIR(CALL, Gather,               Igather,               8,  9, TO_ROOT,       6) \
    RECORDED_PAIR(CALL, Gatherv,              Igatherv,              9, 10, SOME_MEMBERS,  7) \
    RECORDED_PAIR(CALL, Reduce,               Ireduce,               7,  8, TO_ROOT,       5) \
    RECORDED_PAIR(CALL, Allreduce,            Iallreduce,            6,  7, ALL_MEMBERS,   NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Allgather,            Iallgather,            7,  8, ALL_MEMBERS,   NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Allgatherv,           Iallgatherv,           8,  9, SOME_MEMBERS,  NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Alltoall,             Ialltoall,             7,  8, ALL_MEMBERS,   NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Alltoallv,            Ialltoallv,            9, 10, SOME_MEMBERS,  NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Alltoallw,            Ialltoallw,            9, 10, SOME_MEMBERS,  NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Reduce_scatter,       Ireduce_scatter,       6,  7, SOME_MEMBERS,  NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Reduce_scatter_block, Ireduce_scatter_block, 6,  7, ALL_MEMBERS,   NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Scan,                 Iscan,                 6,  7, LOWER_MEMBERS, NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Exscan,               Iexscan,               6,  7, LOWER_MEMBERS, NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Neighbor_allgather,   Ineighbor_allgather,   7,  8, NEIGHBOURS,    NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Neighbor_allgatherv,  Ineighbor_allgatherv,  8,  9, NEIGHBOURS,    NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Neighbor_alltoall,    Ineighbor_alltoall,    7,  8, NEIGHBOURS,    NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Neighbor_alltoallv,   Ineighbor_alltoallv,   9, 10, NEIGHBOURS,    NO_ARGUMENT) \
    RECORDED_PAIR(CALL, Neighbor_alltoallw,   Ineighbor_alltoallw,   9, 10, NEIGHBOURS,    NO_ARGUMENT) \
    CALL(File_open,             5, duplicate,       SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(File_set_view,         6, collective,      SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(File_set_size,         2, collective,      SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(File_sync,             1, collective,      SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(File_read_all,         5, collective,      SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(File_read_at_all,      6, collective,      SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(File_write_all,        5, collective,      SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(File_write_at_all,     6, collective,      SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(File_close,            1, close,           SOME_MEMBERS,      1, NO_ARGUMENT) \
    CALL(Win_create,            6, duplicate,       SOME_MEMBERS,      4, NO_ARGUMENT) \
    CALL(Win_create_dynamic,    3, duplicate,       SOME_MEMBERS,      1, NO_ARGUMENT) \
    CALL(Win_allocate,          6, duplicate,       SOME_MEMBERS,      3, NO_ARGUMENT) \
    CALL(Win_allocate_shared,   6, duplicate,       SOME_MEMBERS,      3, NO_ARGUMENT) \
    CALL(Win_fence,             2, collective,      SOME_MEMBERS,      1, NO_ARGUMENT) \
    CALL(Win_free,              1, close,           SOME_MEMBERS,      1, NO_ARGUMENT) \
    CALL(Comm_dup,              2, duplicate,       ALL_MEMBERS,       0, NO_ARGUMENT) \
    CALL(Comm_dup_with_info,    3, duplicate,       ALL_MEMBERS,       0, NO_ARGUMENT) \
    CALL(Comm_idup,             3, start_duplicate, ALL_MEMBERS,       0, NO_ARGUMENT) \
    CALL(Comm_split,            4, derive,          ALL_MEMBERS,       0, NO_ARGUMENT) \
    CALL(Comm_split_type,       5, derive,          SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(Comm_create,           3, derive,          SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(Cart_create,           6, derive,          SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(Cart_sub,              3, derive,          SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(Graph_create,          6, derive,          SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(Dist_graph_create,     9, derive,          SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(Dist_graph_create_adjacent, 10, derive,    SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(Intercomm_merge,       3, derive,          SOME_MEMBERS,      0, NO_ARGUMENT) \
    CALL(Comm_create_group,     4, assemble,        NONE,              0, NO_ARGUMENT) \
    CALL(Intercomm_create,      6, assemble,        NONE,             NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Comm_set_name,         2, name,            NONE,              0, NO_ARGUMENT) \
    CALL(Comm_free,             1, free,            NONE,             NO_ARGUMENT, NO_ARGUMENT) \
    CALL(Comm_disconnect,       1, free,            NONE,             NO_ARGUMENT, NO_ARGUMENT)

/* MPI 4's twins with 64-bit counts, which end in _c: LARGE(name, arity, a bit for each count's position).
 * Some programs use one if its symbol exists. Ours would then have to stand in for it under an older MPI, which
 * those with arrays of counts cannot. So they are left out. */
#define RECORDED_LARGE_CALLS(LARGE) \
    LARGE(Send, 6, 2)        LARGE(Rsend, 6, 2)      LARGE(Ssend, 6, 2)       LARGE(Bsend, 6, 2) \
    LARGE(Isend, 7, 2)       LARGE(Irsend, 7, 2)     LARGE(Issend, 7, 2)      LARGE(Ibsend, 7, 2) \
    LARGE(Send_init, 7, 2)   LARGE(Rsend_init, 7, 2) LARGE(Ssend_init, 7, 2)  LARGE(Bsend_init, 7, 2) \
    LARGE(Recv, 7, 2)        LARGE(Irecv, 7, 2)      LARGE(Recv_init, 7, 2)   LARGE(Mrecv, 5, 2) \
    LARGE(Sendrecv, 12, 66)  LARGE(Isendrecv, 12, 66) LARGE(Sendrecv_replace, 9, 2) LARGE(Isendrecv_replace, 9, 2) \
    LARGE(Bcast, 5, 2)       LARGE(Ibcast, 6, 2)     LARGE(Scatter, 8, 18)    LARGE(Iscatter, 9, 18) \
    LARGE(Gather, 8, 18)     LARGE(Igather, 9, 18)   LARGE(Reduce, 7, 4)      LARGE(Ireduce, 8, 4) \
    LARGE(Allreduce, 6, 4)   LARGE(Iallreduce, 7, 4) LARGE(Allgather, 7, 18)  LARGE(Iallgather, 8, 18) \
    LARGE(Alltoall, 7, 18)   LARGE(Ialltoall, 8, 18) LARGE(Scan, 6, 4)        LARGE(Iscan, 7, 4) \
    LARGE(Exscan, 6, 4)      LARGE(Iexscan, 7, 4)    LARGE(Reduce_scatter_block, 6, 4) \
    LARGE(Ireduce_scatter_block, 7, 4)
/* clang-format on */

#define RECORDED_ENUMERATOR(name, ...) RECORDED_##name,
enum recorded_call {
    RECORDED_NONE,
    RECORDED_CALLS(RECORDED_ENUMERATOR) RECORDED_COUNT
};

static inline bool recorded_is_on_file(unsigned call)
{
    return call >= RECORDED_File_open && call <= RECORDED_File_close;
}

static inline bool recorded_is_on_window(unsigned call)
{
    return call >= RECORDED_Win_create && call <= RECORDED_Win_free;
}

struct recorded_row {
    const char *name;
    uint8_t call; /* enum recorded_call */
    uint8_t arity;
    uint8_t pattern; /* enum pattern */
    uint8_t communicator;
    uint8_t peer;
};

/* By enum recorded_call. The name of RECORDED_NONE is "". */
extern const struct recorded_row recorded_rows[RECORDED_COUNT];
