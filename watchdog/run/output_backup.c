#include "watchdog/run/output_backup.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* Of a larger file, the end is kept. */
#define LARGEST_COPY ((off_t)1024 * 1024 * 1024)
#define MOST_NAMES 100

/* An earlier run's copies are results too, so none is replaced. */
static int create_copy(const char *path, int number, mode_t mode, char **name)
{
    for (int clashes = 0; clashes < MOST_NAMES; clashes++) {
        g_free(*name);
        *name = clashes ? g_strdup_printf("%s.attempt%d.%d", path, number, clashes)
                        : g_strdup_printf("%s.attempt%d", path, number);
        int fd = open(*name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0666);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

static void copy_file(struct session *session, const char *path, int number, json_t *copies)
{
    int source = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (source < 0)
        return;
    struct stat status;
    if (fstat(source, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        g_autofree char *name = NULL;
        int copy = create_copy(path, number, status.st_mode, &name);
        off_t offset = MAX(status.st_size - LARGEST_COPY, 0);
        ssize_t copied = copy < 0 ? -1 : 1;
        while (copied > 0 && offset < status.st_size)
            copied = sendfile(copy, source, &offset, (size_t)(status.st_size - offset));
        if (copied < 0)
            stderr_writer_say(&session->stderr_writer, "warning: cannot keep this attempt's output as %s: %s",
                              name, g_strerror(errno));
        else
            json_array_append_new(copies, json_text(name));
        if (copy >= 0)
            close(copy);
    }
    close(source);
}

json_t *output_backup_copy(struct session *session, GHashTable *paths, int number)
{
    json_t *copies = json_array();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, paths);
    for (void *path; g_hash_table_iter_next(&iterator, &path, NULL);)
        copy_file(session, path, number, copies);
    return copies;
}
