/* Stand-ins for libcuda and, with -DNCCL, for libnccl. They wait as the real ones are reported to: by
 * spinning in functions without names, beside a proxy thread that yields and sends keep-alives. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#ifdef NCCL

static void *proxy(void *unused)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int sender = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1) ||
        getsockname(listener, (struct sockaddr *)&address, &size) ||
        connect(sender, (struct sockaddr *)&address, size))
        _exit(1);
    int receiver = accept(listener, NULL, NULL);
    for (double next = 0;; sched_yield()) {
        char keep_alive[400] = {0};
        if (now() < next)
            continue;
        next = now() + 1;
        send(sender, keep_alive, sizeof keep_alive, 0);
        recv(receiver, keep_alive, sizeof keep_alive, 0);
    }
    return unused;
}

int ncclCommInitRank(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, proxy, NULL);
}

#else

static double kernel_end;

int cuInit(void)
{
    return open("/dev/nvidia0", O_RDONLY) < 0;
}

int cuLaunchKernel(double seconds)
{
    kernel_end = now() + seconds;
    return 0;
}

static __attribute__((noinline)) void await_kernel(void)
{
    while (now() < kernel_end)
        for (volatile int i = 0; i < 1000; i++)
            continue;
}

int cuStreamSynchronize_ptsz(void)
{
    await_kernel();
    return 0;
}

int cuUnknownWait(void)
{
    await_kernel();
    return 0;
}

#endif
