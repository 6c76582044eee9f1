/* A profiler of the usual kind, which says what it has seen. With -DSERIAL, an MPI of no known kind instead.
 */
#include <stdio.h>

#ifdef SERIAL

int MPI_Init(int *argc, char ***argv)
{
    return argc || argv;
}

int MPI_Finalize(void)
{
    return puts("finalized") < 0;
}

#else

#include <mpi.h>

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    fprintf(stderr, "the tool saw tag %d\n", tag);
    return PMPI_Send(buffer, count, type, peer, tag, comm);
}

#endif
