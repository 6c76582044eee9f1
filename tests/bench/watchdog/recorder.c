/* recorder [threads]: what the recorder adds to a call, in two traced ranks. Batches through it take turns
 * with batches that call MPI directly, so that both meet the same machine. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BATCHES 1001
#define TURNS 500
#define CALLS(EACH) EACH(Send) EACH(Recv) EACH(Isend) EACH(Irecv) EACH(Wait) EACH(Waitall)
#define FIELD(name) __typeof__(MPI_##name) *(name);
#define FIND(name) .name = dlsym(library, "MPI_" #name),

static struct calls {
    CALLS(FIELD)
} ways[2], *mpi;
static int rank, out, in;

/* These three send to the rank itself, so that MPI's own time varies least. */
static void blocking(void)
{
    MPI_Request request;
    mpi->Irecv(&in, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &request);
    mpi->Send(&out, 1, MPI_INT, rank, 1, MPI_COMM_WORLD);
    mpi->Wait(&request, MPI_STATUS_IGNORE);
}

static void started(void)
{
    MPI_Request requests[2];
    mpi->Irecv(&in, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &requests[0]);
    mpi->Isend(&out, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &requests[1]);
    mpi->Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void one_way(void)
{
    mpi->Send(&out, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    mpi->Recv(&in, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void ping_pong(void)
{
    for (int sender = 0; sender < 2; sender++) {
        if (rank == sender)
            mpi->Send(&out, 1, MPI_INT, 1 - rank, 2, MPI_COMM_WORLD);
        else
            mpi->Recv(&in, 1, MPI_INT, 1 - rank, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static struct calls find_calls(void *library)
{
    return (struct calls){CALLS(FIND)};
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double *values)
{
    qsort(values, BATCHES, sizeof *values, compare);
    return values[BATCHES / 2];
}

static double time_batch(void (*turn)(void), struct calls *way)
{
    mpi = way;
    double start = MPI_Wtime();
    for (int i = 0; i < TURNS; i++)
        turn();
    return (MPI_Wtime() - start) / TURNS / 2 * 1e9;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*turn)(void);
    } loops[] = {{"Send or Recv", one_way},
                 {"Send, or Irecv with its Wait", blocking},
                 {"Isend or Irecv, with half a Waitall", started},
                 {"one way of a ping-pong", ping_pong}};
    int provided;
    Dl_info library;
    MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    dladdr(dlsym(RTLD_DEFAULT, "MPI_Wtime"), &library);
    ways[0] = find_calls(dlopen(library.dli_fname, RTLD_LAZY));
    ways[1] = find_calls(RTLD_DEFAULT);
    if (ways[0].Send == ways[1].Send)
        MPI_Abort(MPI_COMM_WORLD, 1);
    for (size_t loop = 0; loop < sizeof loops / sizeof *loops; loop++) {
        double plain[BATCHES], added[BATCHES];
        /* The other rank would take its share of a core's hardware threads. */
        if (rank == 1 && loops[loop].turn != ping_pong) {
            sleep(1);
            continue;
        }
        for (int batch = 0; batch < BATCHES; batch++) {
            plain[batch] = time_batch(loops[loop].turn, &ways[0]);
            added[batch] = time_batch(loops[loop].turn, &ways[1]) - plain[batch];
        }
        if (rank == 0)
            printf("  %-37s %6.1f ns, traced %+5.1f ns\n", loops[loop].name, median(plain), median(added));
    }
    return MPI_Finalize();
}
