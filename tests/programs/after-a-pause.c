/* after-a-pause DEED: one MPI rank that writes its pid to pid.0, naps until the file "go" exists, and then
 * does something that a stop or a breakpoint could spoil. It exits with 0 if that went as it does unwatched.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

static char data[8 << 20];

static void await(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(50000);
}

static void *drain(void *fd)
{
    static char piece[65536];
    await("drain");
    while (read(*(int *)fd, piece, sizeof piece) > 0)
        continue;
    return NULL;
}

static bool large_write(void)
{
    int ends[2];
    pthread_t reader;
    if (pipe(ends) != 0 || pthread_create(&reader, NULL, drain, &ends[0]) != 0)
        return false;
    close(creat("writing", 0644));
    bool whole = write(ends[1], data, 1 << 18) == 1 << 18;
    close(ends[1]);
    pthread_join(reader, NULL);
    await("end");
    return whole;
}

/* Each waking would start the timeout anew. One may come from a look at the very moment of the call. */
static bool wait_while_children_end(void)
{
    for (int i = 1; i <= 12; i++)
        if (fork() == 0)
            _exit(usleep(i * 100000));
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    int result = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 1500);
    getrusage(RUSAGE_THREAD, &after);
    printf("%d after %ld wakings\n", result, after.ru_nvcsw - before.ru_nvcsw);
    return result == 0 && after.ru_nvcsw - before.ru_nvcsw <= 6;
}

static bool barrier_with_all_blocked(void)
{
    sigset_t mask;
    sigfillset(&mask);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, SIGTRAP);
}

static bool endless_getrandom(void)
{
    int calls = 0, cut = 0;
    for (; access("end", F_OK) != 0; calls++)
        cut += getrandom(data, sizeof data, 0) != sizeof data;
    printf("%d of %d calls were cut short\n", cut, calls);
    return cut <= 3;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*run)(void);
    } deeds[] = {{"large-write", large_write},
                 {"timed-wait", wait_while_children_end},
                 {"blocked-barrier", barrier_with_all_blocked},
                 {"getrandom", endless_getrandom}};
    for (size_t i = 0; argc == 2 && i < sizeof deeds / sizeof *deeds; i++) {
        if (strcmp(argv[1], deeds[i].name) != 0)
            continue;
        MPI_Init(NULL, NULL);
        dprintf(creat("pid.0", 0644), "%d\n", getpid());
        await("go");
        bool unharmed = deeds[i].run();
        MPI_Finalize();
        return !unharmed;
    }
    return 2;
}
