/* gpu SHAPE: a rank that uses the stand-ins in gpu-libraries.c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOR_EVER 1e9

int cuInit(void);
int cuLaunchKernel(double seconds);
int cuStreamSynchronize_ptsz(void);
int cuUnknownWait(void);
int ncclCommInitRank(void);

/* nvcc links the run-time into the program. */
static __attribute__((noinline)) int cudaStreamSynchronize(void)
{
    return cuStreamSynchronize_ptsz() != 0;
}

static __attribute__((noinline)) void run_kernels(int count, double seconds)
{
    for (int i = 0; i < count; i++) {
        cuLaunchKernel(seconds);
        if (cudaStreamSynchronize())
            exit(1);
    }
}

int main(int argc, char **argv)
{
    const char *shape = argc > 1 ? argv[1] : "";
    const char *rank = getenv("RANK");
    int is_second = rank && strcmp(rank, "1") == 0;
    if (cuInit() || ncclCommInitRank())
        return 1;
    if (strcmp(shape, "error") == 0 && is_second)
        fputs("node1:7:7 [0] misc/socket.cc:50 NCCL WARN socketProgress: Connection closed by remote peer "
              "node2\n",
              stderr);
    if (strcmp(shape, "absent") == 0 && is_second)
        pause();
    if (strcmp(shape, "short-kernels") == 0)
        run_kernels(40, 0.4);
    else if (strcmp(shape, "long-kernel") == 0)
        run_kernels(1, 8);
    else if (strcmp(shape, "unknown-wait") == 0)
        return cuLaunchKernel(17) || cuUnknownWait();
    else
        run_kernels(1, FOR_EVER);
    return 0;
}
