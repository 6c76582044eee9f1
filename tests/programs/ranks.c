/* ranks BEHAVIOUR: MPI ranks that a test steers with files, so that it never has to guess at a delay.
 * Each rank writes its pid to pid.RANK once it is past MPI_Init. The file "go" ends every wait. */
#define _GNU_SOURCE
#include "srun.h"

#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, size;
static char **arguments;

static int released(void)
{
    return access("go", F_OK) == 0;
}

static void await_release(void)
{
    while (!released())
        usleep(20000);
}

static void receive(void)
{
    MPI_Recv(NULL, 0, MPI_INT, (rank + 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
}

static void *send_when_released(void *unused)
{
    await_release();
    MPI_Send(NULL, 0, MPI_INT, (rank + size - 1) % size, 0, WORLD);
    return unused;
}

/* By every sign a deadlock, until the test lets the call return. */
static void held(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, send_when_released, NULL);
    receive();
    pthread_join(thread, NULL);
}

static void odd_one_out(void)
{
    if (rank == 1)
        receive();
    MPI_Barrier(WORLD);
}

/* Healthy, though only a breakpoint can tell. */
static void broadcasts(void)
{
    static int data[1 << 22];
    do {
        data[0] = released();
        MPI_Bcast(data, sizeof data / sizeof *data, MPI_INT, 0, WORLD);
    } while (!data[0]);
}

static void reductions(void)
{
    /* Open MPI connects on first use, and hangs for good if that fails. */
    MPI_Barrier(WORLD);
    MPI_Barrier(WORLD);
    close(creat("connected", 0644));
    for (int stop = 0; !stop;) {
        int mine = released();
        MPI_Allreduce(&mine, &stop, 1, MPI_INT, MPI_MAX, WORLD);
    }
}

static void last_one_works(void)
{
    while (rank == size - 1 && !released())
        for (volatile int i = 0; i < 3000000; i++)
            continue;
    MPI_Barrier(WORLD);
}

static void works_then_deadlock(void)
{
    last_one_works();
    receive();
}

static void last_one_stops(void)
{
    if (rank == size - 1)
        raise(SIGSTOP);
    MPI_Barrier(WORLD);
}

static void *heartbeat(void *unused)
{
    for (; puts("waiting") && fflush(stdout) == 0; usleep(200000))
        continue;
    return unused;
}

/* It prints, and leaves a child in a session of its own. */
static void messy_deadlock(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, heartbeat, NULL);
    if (system("setsid -f sleep 600 >/dev/null 2>&1") == 0)
        receive();
}

static void accept_nobody(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm partner;
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &partner);
}

static void stop_launcher(void)
{
    char command[200];
    snprintf(command, sizeof command,
             "kill -STOP %d; while grep -L stopped /proc/%d/task/*/status | grep -q .; do :; done", getppid(),
             getppid());
    if (system(command) != 0)
        exit(1);
}

static void fail_then_reduce(void)
{
    MPI_Barrier(WORLD);
    if (rank == 1 && strcmp(arguments[2], "abort") == 0)
        MPI_Abort(WORLD, 3);
    if (rank == 1)
        raise(strcmp(arguments[2], "segfault") == 0 ? SIGSEGV : SIGKILL);
    reductions();
}

/* Overwrites the return addresses above it, so it must never return. */
static __attribute__((noinline)) void corrupt_stack(void)
{
    unsigned long *volatile frame = __builtin_frame_address(0);
    for (int i = 0; i < 32; i++)
        frame[i] = 0x9e3779b97f4a7c15UL * (unsigned long)(i + 1) >> (i % 2 * 17);
    receive();
    _exit(0);
}

/* A parent is in uninterruptible sleep while its vfork child lives. */
static void uninterruptible(void)
{
    if (rank == 0 && vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        await_release();             /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
    MPI_Barrier(WORLD);
}

static void *burn(void *unused)
{
    for (volatile int i = 0; i < 3000000; i++)
        continue;
    return unused;
}

/* Threads that exit and programs that exec, as often as can be, so that some do it during a look. */
static void churn(void)
{
    for (int round = 0; !released(); round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, burn, NULL);
        if (round == 3)
            execv("/proc/self/exe", arguments);
        pthread_join(thread, NULL);
    }
}

/* Any thread may take one. */
static _Atomic int signals_received;

static void count_signal(int number)
{
    signals_received += number != 0;
}

/* Real-time signals queue, so each one that a look swallowed would be missed. */
static void count_signals(void)
{
    signal(SIGRTMIN, count_signal);
    close(creat(rank ? "counting.1" : "counting.0", 0644));
    held();
    printf("%d\n", signals_received);
}

static void hang_in_shutdown(void)
{
    if (rank == 0)
        puts("JOB DONE.");
    fflush(stdout);
    if (rank == 1)
        pause();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } behaviours[] = {{"deadlock", receive},
                      {"held", held},
                      {"stop-launcher", stop_launcher},
                      {"accept", accept_nobody},
                      {"last-one-works", last_one_works},
                      {"works-then-deadlock", works_then_deadlock},
                      {"last-one-stops", last_one_stops},
                      {"messy-deadlock", messy_deadlock},
                      {"odd-one-out", odd_one_out},
                      {"broadcasts", broadcasts},
                      {"reductions", reductions},
                      {"fail", fail_then_reduce},
                      {"corrupt-stack", corrupt_stack},
                      {"uninterruptible", uninterruptible},
                      {"count-signals", count_signals},
                      {"hang-in-shutdown", hang_in_shutdown}};
    arguments = argv;
    if (argc > 1 && strcmp(argv[1], "churn") == 0) {
        churn();
        return 0;
    }
    for (size_t i = 0; argc > 1 && i < sizeof behaviours / sizeof *behaviours; i++) {
        if (strcmp(argv[1], behaviours[i].name) != 0)
            continue;
        int provided;
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
        MPI_Comm_rank(WORLD, &rank);
        MPI_Comm_size(WORLD, &size);
        await_all_under_srun(size);
        char name[32];
        snprintf(name, sizeof name, "pid.%d", rank);
        int file = creat(name, 0644);
        dprintf(file, "%d\n", getpid());
        close(file);
        behaviours[i].run();
        snprintf(name, sizeof name, "finished.%d", rank);
        close(creat(name, 0644));
        if (getenv("RANKS_ANNOUNCE"))
            dprintf(STDOUT_FILENO, "finished\n");
        return MPI_Finalize();
    }
    return 2;
}
