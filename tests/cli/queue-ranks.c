/* An MPI job whose ranks all fall asleep in the first attempt, and which completes in any other. With an
 * argument, only the last rank does. */
#include "../programs/srun.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *attempt = getenv("YAWATCH_ATTEMPT");
    if (!attempt)
        return 1;
    int rank;
    int size;
    int sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    await_all_under_srun(size);
    MPI_Allreduce(&(int){rank + 1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("attempt %s: the sum is %d\n", attempt, sum);
        fflush(stdout);
    }
    if (strcmp(attempt, "1") == 0 && (argc == 1 || rank == size - 1))
        for (;;)
            pause();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
