/* A preloaded library under which a process can start only $THREADS threads, as under a tight `ulimit -u`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *), void *arg)
{
    static _Atomic int started;
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    const char *allowed = getenv("THREADS");
    return allowed && started++ >= atoi(allowed) ? EAGAIN : real(thread, attr, routine, arg);
}
