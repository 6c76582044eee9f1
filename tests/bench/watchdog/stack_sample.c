/* How long a stack sample holds a thread, as the thread itself measures it: it reads the clock in a loop, and
 * the longest gap around each sample is the time that it lost. The same without samples is the baseline. */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "watchdog/probe/trace/tracer.h"

enum {
    SAMPLES = 2000,
    STACK = 16 * 1024
};

static void spin(_Atomic int64_t *longest_gap_us)
{
    volatile char deep_stack[2 * STACK] = {0};
    for (int64_t last_us = g_get_monotonic_time(); !deep_stack[0];) {
        int64_t now_us = g_get_monotonic_time();
        if (now_us - last_us > *longest_gap_us)
            *longest_gap_us = now_us - last_us;
        last_us = now_us;
    }
}

static int compare(const void *left, const void *right)
{
    return (int)(*(const int64_t *)left - *(const int64_t *)right);
}

int main(void)
{
    static unsigned char stack[STACK];
    static int64_t gaps[SAMPLES];
    _Atomic int64_t *longest_gap_us =
        mmap(NULL, sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    pid_t child = fork();
    if (child == 0)
        spin(longest_gap_us);
    struct tracer *tracer = tracer_new(NULL, NULL, NULL);
    int missed = 0;
    for (int sampling = 1; sampling >= 0; sampling--) {
        for (int i = 0; i < SAMPLES; i++) {
            struct snapshot snapshot;
            *longest_gap_us = 0;
            missed += sampling &&
                      tracer_snapshot(tracer, child, child, false,
                                      &(struct snapshot_target){&snapshot, stack, STACK}) != SNAPSHOT_TAKEN;
            g_usleep(500);
            gaps[i] = *longest_gap_us;
        }
        qsort(gaps, SAMPLES, sizeof *gaps, compare);
        printf("%-14s median %d us, 90th percentile %d us\n", sampling ? "with a sample" : "without",
               (int)gaps[SAMPLES / 2], (int)gaps[SAMPLES * 9 / 10]);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    tracer_free(tracer);
    return missed > 0;
}
