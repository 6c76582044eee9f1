#include "src/queue/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "src/base/text.h"

#define LONGEST_LINE 4096

struct log {
    char *path;
    int fd;
    bool echo;
};

static int open_file(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

struct log *log_open(const char *path, bool echo)
{
    struct log *log = g_new(struct log, 1);
    *log = (struct log){g_strdup(path), open_file(path), echo};
    return log;
}

void log_close(struct log *log)
{
    if (!log)
        return;
    close(log->fd);
    g_free(log->path);
    g_free(log);
}

void log_append(struct log *log, const char *message)
{
    if (log->echo)
        fprintf(stderr, "yaqueued: %s\n", message);
    char stamp[32];
    struct tm now;
    strftime(stamp, sizeof stamp, "%FT%T%z", localtime_r(&(time_t){time(NULL)}, &now));
    dprintf(log->fd, "%s %s\n", stamp, message);
}

void log_write(struct log *log, const char *format, ...)
{
    char message[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (log->fd < 0 || lseek(log->fd, 0, SEEK_END) > LOG_LARGEST_FILE - 4 * LONGEST_LINE) {
        g_autofree char *older = g_strconcat(log->path, ".1", NULL);
        if (log->fd >= 0 && close(log->fd) == 0)
            rename(log->path, older);
        log->fd = open_file(log->path);
    }
    g_autofree char *printable = text_printable(message, -1);
    log_append(log, printable);
}
