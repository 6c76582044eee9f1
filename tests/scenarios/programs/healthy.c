/* Healthy MPI programs that look as if they hung. */
#include "scenarios.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static void tight_allreduce(void)
{
    while (!all_done())
        ;
}

/* Never seen outside MPI, and its stack hardly changes. */
static void big_broadcast(void)
{
    int count = 1 << 24;
    double *data = calloc(count, sizeof *data);
    do
        MPI_Bcast(data, count, MPI_DOUBLE, 0, WORLD);
    while (!all_done());
    free(data);
}

/* Each rank prints a line every ten seconds, and no two at once. */
static void compute_and_print(void)
{
    for (int step = 0; now() < deadline; step++) {
        for (double until = now() + (step ? 10 : 10.0 * rank / size); now() < until;)
            work(100000);
        printf("rank %d has finished step %d\n", rank, step);
    }
}

static void one_rank_works(void)
{
    if (rank == size - 1)
        compute();
    MPI_Barrier(WORLD);
}

static void slow_checkpoint(void)
{
    static char block[1 << 16];
    if (rank == 0) {
        FILE *file = fopen("checkpoint", "w");
        require(file != NULL, "checkpoint");
        for (; now() < deadline; usleep(700000))
            fwrite(block, sizeof block, 1, file);
        fclose(file);
    }
    MPI_Barrier(WORLD);
}

static void child_works(void)
{
    char command[99];
    snprintf(command, sizeof command, "timeout %g sh -c 'while :; do :; done'; true", seconds);
    if (rank == 0 && system(command) != 0)
        exit(1);
    MPI_Barrier(WORLD);
}

static void *compute_then_send(void *unused)
{
    compute();
    send_to_previous();
    return unused;
}

static void thread_works(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, compute_then_send, NULL);
    receive_from_next();
    pthread_join(thread, NULL);
}

static void slow_op(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
    while (now() < deadline)
        work(1000000);
}

/* The program's own code runs underneath one long MPI call. */
static void slow_reduction(void)
{
    int out;
    MPI_Op op;
    MPI_Op_create(slow_op, 1, &op);
    MPI_Allreduce(&rank, &out, 1, MPI_INT, op, WORLD);
}

static void slow_talker(void)
{
    for (; now() < deadline; sleep(1))
        if (rank == 0)
            puts(".");
}

/* Longer than --deadlock. */
static void naps(void)
{
    do {
        if (rank == 0)
            sleep(3);
        work(400000000);
    } while (!all_done());
}

/* The analyser knows neither MPI_Test nor MPI_Ibarrier. NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */
static void overlap(void)
{
    int done;
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request);
    for (; now() < deadline; work(20000))
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Makes no blocking call, and spends nearly all its time polling. */
static void test_loops(void)
{
    enum {
        COUNT = 1 << 18
    };
    static int sent[COUNT], received[COUNT];
    /* Ranks stop in the same round: the first in which either of the two says so. */
    while (!sent[0] && !received[0]) {
        MPI_Request requests[2];
        sent[0] = now() >= deadline;
        MPI_Irecv(received, COUNT, MPI_INT, 1 - rank, 0, WORLD, &requests[0]);
        MPI_Isend(sent, COUNT, MPI_INT, 1 - rank, 0, WORLD, &requests[1]);
        for (int i = 0; i < 2; i++)
            for (int done = 0; !done;)
                MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
    }
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Uses no CPU, and is hardly ever seen inside the calls that it completes. */
static void sleep_and_meet(void)
{
    for (int round = 0; round < seconds; round++) {
        sleep(1);
        MPI_Barrier(WORLD);
    }
}

static void trickle_to_file(void)
{
    for (int step = 0; rank == 0 && now() < deadline; step++) {
        FILE *file = fopen("energies", "a");
        require(file != NULL, "energies");
        fprintf(file, "%d\n", step);
        fclose(file);
        sleep(1);
    }
    MPI_Barrier(WORLD);
}

static void write_to_mapping(void)
{
    enum {
        SIZE = 1 << 18
    };
    int file = open(rank ? "field.1" : "field.0", O_RDWR | O_CREAT, 0644);
    require(ftruncate(file, SIZE) == 0, "field");
    char *field = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    for (char step = 1; now() < deadline; step++, sleep(1)) {
        for (int at = 0; at < SIZE; at += 4096)
            field[at] = step;
        msync(field, SIZE, MS_SYNC);
    }
}

static void slow_reader(void)
{
    if (rank == 0) {
        char record[512];
        int input = open("input", O_RDONLY);
        for (; now() < deadline; usleep(250000))
            require(read(input, record, sizeof record) > 0, "input");
    }
    MPI_Barrier(WORLD);
}

/* Far below a fifth of a core. */
static void light_duty(void)
{
    for (; rank == 0 && now() < deadline; usleep(200000))
        for (double until = now() + 0.02; now() < until;)
            work(10000);
    MPI_Barrier(WORLD);
}

static void *use_30_ms_of_cpu(void *unused)
{
    for (clock_t until = clock() + CLOCKS_PER_SEC * 3 / 100; clock() < until;)
        work(100000);
    return unused;
}

static void in_a_thread(void *(*run)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_join(thread, NULL);
}

/* As if starved: well below a fifth of a core, in threads that no two samples see. */
static void thread_for_each_task(void)
{
    for (; rank == 0 && now() < deadline; usleep(200000))
        in_a_thread(use_30_ms_of_cpu);
    MPI_Barrier(WORLD);
}

static void *work_in_bursts(void *unused)
{
    for (; rank == 0 && now() < deadline; usleep(200000))
        use_30_ms_of_cpu(NULL);
    return unused;
}

static void light_side_thread(void)
{
    in_a_thread(work_in_bursts);
    MPI_Barrier(WORLD);
}

static void *nap_then_meet(void *unused)
{
    sleep(1);
    MPI_Barrier(WORLD);
    return unused;
}

static void thread_for_each_step(void)
{
    for (int step = 0; step < seconds; step++)
        in_a_thread(nap_then_meet);
}

/* A task farm without a master: each rank draws the number of its next task. */
static void draw_tasks(void)
{
    long *counter, one = 1, task = 0;
    MPI_Win window;
    MPI_Win_allocate(sizeof *counter, sizeof *counter, MPI_INFO_NULL, WORLD, &counter, &window);
    *counter = 0;
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, window);
    for (; task < (long)seconds * size; sleep(1)) {
        MPI_Fetch_and_op(&one, &task, MPI_LONG, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void regroup(void)
{
    for (int step = 0; step < seconds; step++) {
        MPI_Comm group;
        sleep(1);
        MPI_Comm_split(WORLD, (rank + step) % 2, rank, &group);
        MPI_Comm_free(&group);
    }
}

static void *nap_then_send(void *unused)
{
    sleep(3);
    send_to_previous();
    return unused;
}

/* Every main thread is held in one receive for longer than --deadlock. */
static void thread_naps(void)
{
    for (int round = 0; round < 2; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, nap_then_send, NULL);
        receive_from_next();
        pthread_join(thread, NULL);
    }
}

/* Rank 0 stays in one barrier while the other updates its memory from inside MPI. */
static void one_sided(void)
{
    long *counter, one = 1, before;
    MPI_Win window;
    MPI_Win_allocate(sizeof *counter, sizeof *counter, MPI_INFO_NULL, WORLD, &counter, &window);
    *counter = 0;
    MPI_Barrier(WORLD);
    while (rank != 0 && now() < deadline) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Fetch_and_op(&one, &before, MPI_LONG, 0, 0, MPI_SUM, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(WORLD);
    MPI_Win_free(&window);
}

/* Stopping a thread makes its epoll_wait fail, and this program does not retry. */
static void fragile_wait(void)
{
    if (rank == 0) {
        struct epoll_event event;
        require(epoll_wait(epoll_create1(0), &event, 1, (int)(seconds * 1000)) == 0, "epoll_wait");
    }
    one_rank_works();
}

static void works_after_finalize(void)
{
    if (rank == 0)
        atexit(compute);
}

static void just_sleeps(void)
{
    sleep((unsigned)seconds);
}

/* Healthy for as long as something outside the job answers in the end */

static void licence_wait(void)
{
    struct sockaddr_in server = {AF_INET, htons(27000), {htonl(INADDR_LOOPBACK)}, {0}};
    char reply;
    if (rank == 0) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        while (connect(fd, (struct sockaddr *)&server, sizeof server) != 0)
            usleep(100000);
        if (read(fd, &reply, 1) != 1)
            exit(1);
    }
    MPI_Barrier(WORLD);
}

static void locked_file(void)
{
    if (rank == 0) {
        close(creat("waiting", 0600));
        require(flock(open("data", O_RDWR | O_CREAT, 0600), LOCK_EX) == 0, "data");
    }
    MPI_Barrier(WORLD);
}

static void fifo_wait(void)
{
    char reply;
    if (rank == 0)
        require(read(open("coupler", O_RDONLY), &reply, 1) == 1, "coupler");
    MPI_Barrier(WORLD);
}

const struct scenario healthy_scenarios[] = {
    {"silent-compute", compute, MPI_THREAD_FUNNELED},
    {"compute-and-print", compute_and_print, MPI_THREAD_FUNNELED},
    {"tight-allreduce", tight_allreduce, MPI_THREAD_FUNNELED},
    {"big-broadcast", big_broadcast, MPI_THREAD_FUNNELED},
    {"one-rank-works", one_rank_works, MPI_THREAD_FUNNELED},
    {"slow-checkpoint", slow_checkpoint, MPI_THREAD_FUNNELED},
    {"child-works", child_works, MPI_THREAD_FUNNELED},
    {"thread-works", thread_works, MPI_THREAD_MULTIPLE},
    {"slow-reduction", slow_reduction, MPI_THREAD_FUNNELED},
    {"slow-talker", slow_talker, MPI_THREAD_FUNNELED},
    {"naps", naps, MPI_THREAD_FUNNELED},
    {"overlap", overlap, MPI_THREAD_FUNNELED},
    {"test-loops", test_loops, MPI_THREAD_FUNNELED},
    {"sleep-and-meet", sleep_and_meet, MPI_THREAD_FUNNELED},
    {"trickle-to-file", trickle_to_file, MPI_THREAD_FUNNELED},
    {"write-to-mapping", write_to_mapping, MPI_THREAD_FUNNELED},
    {"slow-reader", slow_reader, MPI_THREAD_FUNNELED},
    {"light-duty", light_duty, MPI_THREAD_FUNNELED},
    {"thread-for-each-task", thread_for_each_task, MPI_THREAD_FUNNELED},
    {"light-side-thread", light_side_thread, MPI_THREAD_FUNNELED},
    {"thread-for-each-step", thread_for_each_step, MPI_THREAD_SERIALIZED},
    {"draw-tasks", draw_tasks, MPI_THREAD_FUNNELED},
    {"regroup", regroup, MPI_THREAD_FUNNELED},
    {"thread-naps", thread_naps, MPI_THREAD_MULTIPLE},
    {"one-sided", one_sided, MPI_THREAD_FUNNELED},
    {"fragile-wait", fragile_wait, MPI_THREAD_FUNNELED},
    {"works-after-finalize", works_after_finalize, MPI_THREAD_FUNNELED},
    {"just-sleeps", just_sleeps, MPI_THREAD_FUNNELED},
    {"licence-wait", licence_wait, MPI_THREAD_FUNNELED},
    {"locked-file", locked_file, MPI_THREAD_FUNNELED},
    {"fifo-wait", fifo_wait, MPI_THREAD_FUNNELED},
    {NULL, NULL, 0},
};
