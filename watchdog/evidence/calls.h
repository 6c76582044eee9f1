/* The calls of MPI, of PyTorch's c10d and of the GPU libraries, by what waiting in one of them means. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum call_kind {
    CALL_OTHER,    /* may take long for reasons of its own: a File call, or one without a name */
    CALL_BLOCKING, /* a send, receive, wait, probe or data collective */
    CALL_POLL,
    CALL_START,   /* starts a message and returns */
    CALL_ARRANGE, /* sets something up with other ranks, and may take long too */
    CALL_JOIN,    /* waits for another MPI job */
    CALL_CLOCK,
    CALL_LOCAL, /* computes, and involves no other rank */
    CALL_INIT,
    CALL_FINALIZE,
    CALL_GPU, /* waits for a GPU, which may be busy with one long kernel */
};

/* Turns any binding's symbol, such as PMPI_Recv, mpi_recv_ or ompi_recv_f, into "MPI_Recv". Returns false
 * for other symbols. */
bool calls_name_of_symbol(const char *symbol, char *name, size_t size);

/* The same for the other libraries: cuStreamSynchronize_ptsz gives "cuStreamSynchronize". */
bool calls_name_outside_mpi(const char *symbol, char *name, size_t size);

/* Whether it is a call of one of those. A call without a name is MPI's. */
bool calls_is_outside_mpi(const char *name);

enum call_kind calls_kind(const char *name);

/* Whether entering the call shows that the program has moved on. */
bool calls_shows_progress(const char *name);

/* The lower, the likelier that a program which is in no hurry uses the call. */
int calls_rarity(const char *name);
