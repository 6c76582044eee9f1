#include "src/record/exit_note.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/error.h"

#define LONGEST_NOTE 256
#define POLL_US (10 * MILLISECOND_US)
#define SWEPT "swept\n"

static int open_note(const char *folder, int flags)
{
    g_autofree char *path = g_build_filename(folder, "exit", NULL);
    return open(path, flags | O_APPEND | O_CLOEXEC, 0600);
}

int exit_note_create(const char *folder)
{
    int fd = open_note(folder, O_WRONLY | O_CREAT);
    if (fd >= 0)
        flock(fd, LOCK_EX | LOCK_NB);
    return fd;
}

void exit_note_await_keeper(const char *folder, int64_t patience_us)
{
    int fd = open_note(folder, O_RDONLY);
    if (fd < 0)
        return;
    int64_t give_up_us = g_get_monotonic_time() + patience_us;
    while (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK && g_get_monotonic_time() < give_up_us)
        g_usleep(POLL_US);
    close(fd);
}

/* The number on the first whole line of TEXT that begins with LEAD, or -1. */
static int number_after(const char *text, const char *lead)
{
    const char *line = strstr(text, lead);
    return line && strchr(line, '\n') ? (int)g_ascii_strtoll(line + strlen(lead), NULL, 10) : -1;
}

/* One that nobody has collected yet has ended too. */
static bool has_ended(int pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return access(path, F_OK) != 0;
    const char *name_end = strrchr(text, ')');
    return name_end && g_str_has_prefix(name_end, ") Z");
}

void exit_note_mark_swept(const char *folder)
{
    int fd = open_note(folder, O_RDWR);
    if (fd < 0)
        return;
    char text[LONGEST_NOTE] = "";
    int command = read(fd, text, sizeof text - 1) > 0 ? number_after(text, "pid ") : -1;
    if (!strstr(text, SWEPT) && (command < 0 || !has_ended(command)))
        dprintf(fd, SWEPT);
    close(fd);
}

bool exit_note_read(const char *folder, int *wait_status, GError **error)
{
    char text[LONGEST_NOTE] = "";
    int fd = open_note(folder, O_RDONLY);
    bool known = (fd >= 0 ? read(fd, text, sizeof text - 1) >= 0 : errno == ENOENT) ||
                 error_from_errno(error, "cannot read the record in %s", folder);
    if (fd >= 0)
        close(fd);
    char *swept = strstr(text, SWEPT);
    if (swept)
        *swept = '\0';
    *wait_status = number_after(text, "status ");
    return known;
}
