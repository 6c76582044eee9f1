/* A preloaded library that stands in for a hung file system: while the file $HANG_WHILE exists, these calls
 * wait for any path that contains "hung". A call that waits makes the file "waiting". */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void hang(const char *path)
{
    const char *flag = getenv("HANG_WHILE");
    while (flag && strstr(path, "hung") && syscall(SYS_faccessat, AT_FDCWD, flag, F_OK) == 0) {
        close(creat("waiting", 0644));
        usleep(50000);
    }
}

int access(const char *name, int type)
{
    hang(name);
    return (int)syscall(SYS_faccessat, AT_FDCWD, name, type);
}

int rename(const char *old, const char *new)
{
    hang(new);
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}
