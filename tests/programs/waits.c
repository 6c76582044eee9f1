/* waits SHAPE: hangs whose wait-for graphs are known, and healthy jobs beside them. */
#include "srun.h"

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, size, word;

static void receive(int from, int tag, MPI_Comm comm)
{
    MPI_Recv(&word, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE);
}

static void send_to(int to, int tag, MPI_Comm comm)
{
    MPI_Send(&word, 1, MPI_INT, to, tag, comm);
}

static void ring(void)
{
    receive((rank + 1) % size, 0, WORLD);
}

static void wrong_tag_on(MPI_Comm comm)
{
    if (rank == 0)
        send_to(1, 71, comm);
    if (rank == 1)
        receive(0, 17, comm);
    MPI_Barrier(WORLD);
}

static void wrong_tag(void)
{
    wrong_tag_on(WORLD);
}

static void odd_name(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_name(comm, "<b>\033[2J\377 and much more than the forty-three bytes kept");
    wrong_tag_on(comm);
}

static long peak_kibibytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* Far more tags, requests and communicators than any table holds. */
static void long_life(void)
{
    long before = peak_kibibytes();
    for (int step = 0; step < 3000; step++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        for (int i = 0; i < 30; i++) {
            MPI_Request request;
            int got, tag = step * 30 + i;
            MPI_Irecv(&got, 1, MPI_INT, i % 2 ? MPI_ANY_SOURCE : 0, tag % 32000, comm, &request);
            send_to(0, tag % 32000, comm);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Comm_free(&comm);
    }
    for (int tag = 0; tag < 300; tag++)
        MPI_Sendrecv_replace(&word, 1, MPI_INT, 1 - rank, tag, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                             MPI_STATUS_IGNORE);
    printf("grew by %ld KiB\n", peak_kibibytes() - before);
    fflush(stdout);
    wrong_tag();
}

static void *receive_in_thread(void *tag)
{
    int got;
    for (int step = 0; step < 50; step++)
        MPI_Sendrecv(&word, 1, MPI_INT, 1 - rank, *(int *)tag, &got, 1, MPI_INT, 1 - rank, *(int *)tag, WORLD,
                     MPI_STATUS_IGNORE);
    MPI_Recv(&got, 1, MPI_INT, 1 - rank, *(int *)tag, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    static int tags[] = {1, 2};
    pthread_t other;
    pthread_create(&other, NULL, receive_in_thread, &tags[0]);
    receive_in_thread(&tags[1]);
}

static void polls(void)
{
    MPI_Request request;
    MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 5, WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The receive that was cancelled must not count as one that took the message. */
static void cancelled(void)
{
    MPI_Request request;
    MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 71, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    wrong_tag();
}

static void between_groups(void)
{
    MPI_Comm half, across;
    MPI_Comm_split(WORLD, rank == 1, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 1 ? 0 : 1, 9, &across);
    if (rank == 2)
        send_to(0, 71, across);
    if (rank == 1)
        receive(1, 17, across);
    MPI_Barrier(WORLD);
}

/* Rank 1 writes over its notes, past their header. */
static void overwrites(void)
{
    char line[400];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (rank == 1 && maps && fgets(line, sizeof line, maps))
        if (strstr(line, "yawatch-notes"))
            memset((char *)strtoul(line, NULL, 16) + 64, 0xa5, 1 << 20);
    if (maps)
        fclose(maps);
    ring();
}

static int may_stop(void)
{
    int stop = access("stop", F_OK) == 0;
    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, WORLD);
    return stop;
}

static void meets(void)
{
    while (!may_stop())
        continue;
}

static void add_slowly(void *in, void *out, int *count, MPI_Datatype *type)
{
    while (in != out && count && type && access("stop", F_OK) != 0)
        continue;
}

/* The counts stand still for as long as it lasts. */
static void long_reduction(void)
{
    MPI_Op op;
    MPI_Op_create(add_slowly, 1, &op);
    MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, op, WORLD);
}

/* A sleep takes the same time on a busy machine. */
static void steps(useconds_t sleep_us)
{
    while (!may_stop())
        usleep(sleep_us);
}

static void one_is_slow(void)
{
    steps(rank == 1 ? 600000 : 0);
}

static void all_are_even(void)
{
    steps(2000000);
}

static void *listen_for_ever(void *unused)
{
    receive(MPI_ANY_SOURCE, 99, WORLD);
    return unused;
}

/* The others sleep between their polls, beside a thread that listens. */
static void threads_and_naps(void)
{
    pthread_t listener;
    pthread_create(&listener, NULL, listen_for_ever, NULL);
    while (!may_stop()) {
        MPI_Request request;
        usleep(rank == 1 ? 600000 : 0);
        MPI_Ibarrier(WORLD, &request);
        for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
            usleep(10000);
    }
    send_to(rank, 99, WORLD);
    pthread_join(listener, NULL);
}

static void skips_a_fence(void)
{
    MPI_Win window;
    void *memory;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    if (rank == 0)
        MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void skips_a_write(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "missing", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_open(WORLD, "data", MPI_MODE_WRONLY | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
    if (rank == 0)
        MPI_File_write_all(file, &word, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

/* It tells its own percentage of time in MPI. Two cores need not be equally fast, so with WORK_BY_CLOCK a
 * piece of work is so much CPU time, and not so many additions. */
static void work(int thirds)
{
    double start = MPI_Wtime(), working = 0;
    while (!may_stop()) {
        working -= MPI_Wtime();
        clock_t end = clock() + thirds * CLOCKS_PER_SEC / 200;
        for (int piece = 0; getenv("WORK_BY_CLOCK") ? clock() < end : piece < thirds * 40; piece++)
            for (volatile long i = 0; i < 100000; i++)
                continue;
        working += MPI_Wtime();
    }
    printf("%d %.0f\n", rank, 100 * (1 - working / (MPI_Wtime() - start)));
}

static void one_works_more(void)
{
    work(rank == 1 ? 3 : 1);
}

static void all_work_alike(void)
{
    work(1);
}

int main(int argc, char **argv)
{
#define SHAPE(name)                                                                                          \
    {                                                                                                        \
#name, name                                                                                          \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {SHAPE(ring),          SHAPE(wrong_tag),      SHAPE(odd_name),       SHAPE(long_life),
                  SHAPE(threads),       SHAPE(polls),          SHAPE(cancelled),      SHAPE(between_groups),
                  SHAPE(overwrites),    SHAPE(meets),          SHAPE(long_reduction), SHAPE(one_is_slow),
                  SHAPE(all_are_even),  SHAPE(one_works_more), SHAPE(all_work_alike), SHAPE(threads_and_naps),
                  SHAPE(skips_a_fence), SHAPE(skips_a_write)};
    int provided;
    char name[32];
    MPI_Init_thread(&argc, &argv, strstr(argv[1], "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    await_all_under_srun(size);
    snprintf(name, sizeof name, "pid.%d", rank);
    FILE *file = fopen(name, "w");
    if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file) != 0)
        return 1;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (strcmp(argv[1], shapes[i].name) == 0)
            shapes[i].run();
    return MPI_Finalize();
}
