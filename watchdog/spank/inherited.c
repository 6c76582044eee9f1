#include "watchdog/spank/inherited.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_WANTED 8

void inherited_close(const int *kept, int count, bool with_log)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        bool stays = *entry->d_name == '.' || fd == dirfd(folder) ||
                     (with_log && (fd <= STDERR_FILENO || (fcntl(fd, F_GETFL) & O_APPEND)));
        for (int i = 0; i < count; i++)
            stays |= fd == kept[i];
        if (!stays)
            close(fd);
    }
    if (folder)
        closedir(folder);
}

void inherited_replace(const int *wanted, int count)
{
    int moved[MOST_WANTED] = {0};
    for (int i = 0; i < count; i++)
        moved[i] = fcntl(wanted[i], F_DUPFD_CLOEXEC, count);
    for (int i = 0; i < count; i++)
        moved[i] = dup2(moved[i], i);
    inherited_close(moved, count, false);
}
