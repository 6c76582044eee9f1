/* A small solver that is unlucky once: in its first attempt, rank 1 falls asleep in step 5.
 * It saves the number of each finished step, and with --resume it goes on from there. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void save(int step)
{
    FILE *file = fopen("relax.checkpoint", "w");
    if (!file || fwrite(&step, sizeof step, 1, file) != 1 || fclose(file) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static int load(void)
{
    int step = 0;
    FILE *file = fopen("relax.checkpoint", "r");
    if (!file || fread(&step, sizeof step, 1, file) != 1 || fclose(file) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return step;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *attempt = getenv("YAWATCH_ATTEMPT");
    bool unlucky = rank == 1 && attempt && strcmp(attempt, "1") == 0;
    int finished = argc > 1 && strcmp(argv[1], "--resume") == 0 ? load() : 0;
    for (int step = finished + 1; step <= 6; step++) {
        if (unlucky && step == 5)
            pause();
        usleep(200000);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            save(step);
            printf("step %d\n", step);
            fflush(stdout);
        }
    }
    return MPI_Finalize();
}
