/* A small solver with a bug: in step 4, rank 0 sends its boundary with the wrong tag. */
#include <mpi.h>
#include <stdio.h>

static const int BOUNDARY = 17, RESULT = 71;

static void exchange(int rank, int step, double *value)
{
    if (rank == 0)
        MPI_Send(value, 1, MPI_DOUBLE, 1, step == 4 ? RESULT : BOUNDARY, MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Recv(value, 1, MPI_DOUBLE, 0, BOUNDARY, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double value = 1;
    for (int step = 1; step <= 5; step++) {
        exchange(rank, step, &value);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0)
            printf("step %d\n", step);
        fflush(stdout);
    }
    return MPI_Finalize();
}
