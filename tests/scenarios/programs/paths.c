/* All ranks wait at one line, but the last came to it by another way and with another communicator. */
#include <mpi.h>

static volatile int synchronised;

static __attribute__((noinline)) void synchronise(MPI_Comm comm)
{
    MPI_Barrier(comm);
    synchronised++;
}

static __attribute__((noinline)) void write_restart(MPI_Comm comm)
{
    synchronise(comm);
    synchronised++;
}

int main(void)
{
    int rank, size;
    MPI_Comm writers;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &writers);
    if (rank == size - 1)
        write_restart(writers);
    synchronise(MPI_COMM_WORLD);
    return MPI_Finalize();
}
