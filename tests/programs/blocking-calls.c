/* blocking-calls SEED STEPS: one MPI rank that makes a random mix of blocking calls while signals arrive and
 * children end. It starts when its input ends. At its own end it prints a line for each, "CALL DISTURBANCE:
 * OUTCOME", which depends on the seed alone and not on the machine's speed. differential.py compares these
 * with and without yawatch. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define TRANSFER (1 << 20)
#define PIECES 8
#define FOR_EVER_MS 60000
#define CHILDREN 3

static char data[8 * TRANSFER];
static int idle[2], timed_socket[2], epoll_set;
static unsigned long long chance;

static int draw(int choices)
{
    chance = chance * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)((chance >> 33) % (unsigned)choices);
}

static struct timespec span(int ms)
{
    return (struct timespec){ms / 1000, ms % 1000 * 1000000L};
}

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static long by_nanosleep(int ms)
{
    struct timespec time = span(ms);
    return nanosleep(&time, NULL);
}

static long by_poll(int ms)
{
    return poll(&(struct pollfd){idle[0], POLLIN, 0}, 1, ms);
}

static long by_select(int ms)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(idle[0], &set);
    return select(idle[0] + 1, &set, NULL, NULL, &(struct timeval){ms / 1000, ms % 1000 * 1000L});
}

static long by_futex(int ms)
{
    struct timespec time = span(ms);
    return syscall(SYS_futex, &(int){0}, 0, 0, &time);
}

static long by_epoll(int ms)
{
    return epoll_wait(epoll_set, &(struct epoll_event){0}, 1, ms);
}

static long by_sigtimedwait(int ms)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    struct timespec time = span(ms);
    return sigtimedwait(&set, NULL, &time);
}

static long by_timed_socket(int ms)
{
    struct timeval time = {ms / 1000, ms % 1000 * 1000L};
    setsockopt(timed_socket[0], SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time);
    return recv(timed_socket[0], data, 1, 0);
}

/* The other end of a transfer, which takes MS for it. */
struct peer {
    int fd;
    int ms;
    bool sends;
};

static void *serve(void *context)
{
    static char piece[TRANSFER / PIECES];
    const struct peer *peer = context;
    for (int i = 0; i < PIECES; i++) {
        by_nanosleep(peer->ms / PIECES);
        for (ssize_t done = 0, length; done < (ssize_t)sizeof piece; done += length) {
            length = peer->sends ? send(peer->fd, piece, sizeof piece - done, MSG_NOSIGNAL)
                                 : read(peer->fd, piece, sizeof piece - done);
            if (length <= 0)
                return NULL;
        }
    }
    return NULL;
}

/* It takes none of the signals. */
static pthread_t start_thread(void *(*run)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t thread;
    pthread_create(&thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

enum transfer {
    WRITE,
    WRITEV,
    SEND,
    RECEIVE
};

static long transfer(enum transfer how, int ms)
{
    int ends[2];
    if (how <= WRITEV ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        abort();
    struct peer peer = {ends[0], ms, how == RECEIVE};
    pthread_t thread = start_thread(serve, &peer);
    struct iovec halves[] = {{data, TRANSFER / 2}, {data, TRANSFER / 2}};
    long result = how == WRITE    ? write(ends[1], data, TRANSFER)
                  : how == WRITEV ? writev(ends[1], halves, 2)
                  : how == SEND   ? send(ends[1], data, TRANSFER, 0)
                                  : recv(ends[1], data, TRANSFER, MSG_WAITALL);
    close(ends[1]);
    pthread_join(thread, NULL);
    close(ends[0]);
    return result;
}

static long by_write(int ms)
{
    return transfer(WRITE, ms);
}

static long by_writev(int ms)
{
    return transfer(WRITEV, ms);
}

static long by_send(int ms)
{
    return transfer(SEND, ms);
}

static long by_receive(int ms)
{
    return transfer(RECEIVE, ms);
}

static long by_getrandom(int ms)
{
    (void)ms;
    return getrandom(data, TRANSFER, 0);
}

static void *send_later(void *ms)
{
    by_nanosleep(*(int *)ms);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return NULL;
}

static long by_mpi_receive(int ms)
{
    pthread_t thread = start_thread(send_later, &ms);
    int result = MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
    return result;
}

static long by_barrier(int ms)
{
    (void)ms;
    return MPI_Barrier(MPI_COMM_WORLD);
}

static long by_computing(int ms)
{
    for (double end = now_ms() + ms / 4.0; now_ms() < end;)
        continue;
    return 0;
}

enum kind {
    RESUMING_WAIT,   /* the kernel keeps its deadline */
    RESTARTING_WAIT, /* any waking starts its timeout anew */
    WHOLE_TRANSFER,
    OTHER,
};

static const struct call {
    const char *name;
    long (*make)(int ms);
    enum kind kind;
} calls[] = {{"nanosleep", by_nanosleep, RESUMING_WAIT},
             {"poll", by_poll, RESUMING_WAIT},
             {"select", by_select, RESUMING_WAIT},
             {"futex", by_futex, RESUMING_WAIT},
             {"epoll_wait", by_epoll, RESTARTING_WAIT},
             {"sigtimedwait", by_sigtimedwait, RESTARTING_WAIT},
             {"timed-recv", by_timed_socket, RESTARTING_WAIT},
             {"write", by_write, WHOLE_TRANSFER},
             {"writev", by_writev, WHOLE_TRANSFER},
             {"send", by_send, WHOLE_TRANSFER},
             {"recv-waitall", by_receive, WHOLE_TRANSFER},
             {"getrandom", by_getrandom, WHOLE_TRANSFER},
             {"MPI_Recv", by_mpi_receive, OTHER},
             {"MPI_Barrier", by_barrier, OTHER},
             {"compute", by_computing, OTHER}};

static const struct disturbance {
    const char *name;
    int signal; /* that a timer keeps sending */
    bool has_children;
} disturbances[] = {{"undisturbed"},
                    {"undisturbed"},
                    {"undisturbed"},
                    {"children-end", .has_children = true},
                    {"children-end", .has_children = true},
                    {"handled-signal", SIGUSR1},
                    {"blocked-signal", SIGALRM},
                    {"ignored-signal", SIGWINCH}};

static void on_signal(int number)
{
    (void)number;
}

static timer_t start_timer(int signal, int ms)
{
    struct sigevent event = {.sigev_notify = signal ? SIGEV_THREAD_ID : SIGEV_NONE, .sigev_signo = signal};
    event._sigev_un._tid = gettid();
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){span(ms), span(ms)}, NULL);
    return timer;
}

/* The mask and every handler, as one number. */
static unsigned signal_state(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    unsigned state = 0;
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        state = state * 31 + sigismember(&mask, number) * 4 +
                (action.sa_handler == SIG_DFL   ? 0
                 : action.sa_handler == SIG_IGN ? 1
                                                : 2);
    }
    return state;
}

static long wakings(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void step(FILE *log)
{
    const struct call *call = &calls[draw(COUNT(calls))];
    const struct disturbance *disturbance = &disturbances[draw(COUNT(disturbances))];
    int ms = 80 + draw(240);
    bool is_wait = call->kind <= RESTARTING_WAIT;
    /* Only of a wait is it certain that a handled signal ends it. */
    if (disturbance->signal == SIGUSR1 && !is_wait)
        disturbance = &disturbances[0];
    /* Long enough for yawatch to grow suspicious. */
    by_nanosleep(draw(3) ? 250 + draw(300) : 0);
    pid_t children[CHILDREN] = {0};
    for (int i = 0; disturbance->has_children && i < CHILDREN; i++)
        if ((children[i] = fork()) == 0)
            _exit((int)by_nanosleep(ms * (i + 1) / (CHILDREN + 1)));
    timer_t timer = start_timer(disturbance->signal, ms / 3);
    unsigned state = signal_state();
    long wakings_before = wakings();
    double start = now_ms();
    errno = 0;
    long result = call->make(disturbance->signal == SIGUSR1 ? FOR_EVER_MS : ms);
    int failure = result < 0 ? errno : 0;
    double took = now_ms() - start;
    bool was_woken = wakings() - wakings_before > 1;
    timer_delete(timer);
    for (int i = 0; disturbance->has_children && i < CHILDREN; i++)
        waitpid(children[i], NULL, 0);
    fprintf(log, "%s %s: ", call->name, disturbance->name);
    if (call->kind == WHOLE_TRANSFER && result > 0 && result < TRANSFER)
        fputs("short", log);
    else if (is_wait && failure != EINTR && took < ms - 11) /* a socket's timeout is in ticks */
        fputs("early", log);
    else if (call->kind == RESTARTING_WAIT && failure != EINTR && was_woken && took > ms * 1.1)
        fputs("restarted", log);
    else
        fprintf(log, "%ld %s", result, strerror(failure));
    fprintf(log, "%s\n", signal_state() == state ? "" : ", and the signals have changed");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int seed = atoi(argv[1]), provided;
    chance = (unsigned)seed;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    if (pipe(idle) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, timed_socket) != 0)
        return 2;
    epoll_set = epoll_create1(0);
    epoll_ctl(epoll_set, EPOLL_CTL_ADD, idle[0], &(struct epoll_event){.events = EPOLLIN});
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    signal(SIGTRAP, seed % 8 == 7 ? SIG_IGN : seed % 2 ? on_signal : SIG_DFL);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGALRM);
    sigaddset(&blocked, seed % 8 == 3 ? SIGTRAP : SIGALRM);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
        by_nanosleep(50);
    char *text;
    size_t length;
    FILE *log = open_memstream(&text, &length);
    for (int steps = atoi(argv[2]); steps > 0; steps--)
        step(log);
    fclose(log);
    fputs(text, stdout);
    free(text);
    return MPI_Finalize();
}
