#include "watchdog/run/output_backup.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/error.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/run/redirections.h"

#define MOST_NAMES 100
#define MOST_FILES 10000

struct backup {
    int number;
    char **command; /* a copy, since the thread may outlive the attempt */
    int64_t started_us;
    GHashTable *paths;
    GPtrArray *copies;
    GError *error; /* the first */
};

struct tee {
    int pid;
    GHashTable *paths;
};

static void note_descriptor(int fd, const char *target, void *context)
{
    const struct tee *tee = context;
    if (fd > STDERR_FILENO && *target == '/' && g_hash_table_size(tee->paths) < MOST_FILES &&
        !g_hash_table_contains(tee->paths, target) && !procfile_appends(tee->pid, fd))
        g_hash_table_add(tee->paths, g_strdup(target));
}

void output_backup_note_tees(const struct proctree *tree, GHashTable *paths)
{
    const GPtrArray *members = proctree_members(tree);
    for (unsigned i = 0; i < members->len; i++) {
        const struct proctable_row *row = &((struct member *)members->pdata[i])->row;
        if (strcmp(row->name, "tee") == 0)
            procfile_each_descriptor(row->pid, note_descriptor, &(struct tee){row->pid, paths});
    }
}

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

static bool copy_bytes(int source, int copy, off_t size)
{
    ssize_t copied = 1;
    for (off_t offset = 0; copied > 0 && offset < size;)
        copied = sendfile(copy, source, &offset, (size_t)(size - offset));
    return copied >= 0;
}

static void copy_file(struct backup *backup, const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            error_from_errno(error, "cannot read %s", path);
        return;
    }
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return;
    int source = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (source < 0) {
        error_from_errno(error, "cannot read %s", path);
        return;
    }
    g_autofree char *name = NULL;
    int copy = create_copy(path, backup->number, status.st_mode, &name);
    bool whole = copy >= 0 && copy_bytes(source, copy, status.st_size);
    /* NFS may tell of a full disk only now. */
    whole &= copy >= 0 && close(copy) == 0;
    if (whole) {
        g_ptr_array_add(backup->copies, g_steal_pointer(&name));
    } else {
        error_from_errno(error, "cannot write %s", name);
        if (copy >= 0)
            unlink(name);
    }
    close(source);
}

static void copy_files(void *data)
{
    struct backup *backup = data;
    redirections_find(backup->command, backup->started_us, backup->paths);
    GHashTableIter paths;
    g_hash_table_iter_init(&paths, backup->paths);
    for (void *path; g_hash_table_iter_next(&paths, &path, NULL);)
        copy_file(backup, path, backup->error ? NULL : &backup->error);
    if (g_hash_table_size(backup->paths) >= MOST_FILES && !backup->error)
        error_set(&backup->error, "the job writes %d output files or more", MOST_FILES);
}

void output_backup_copy(struct session *session, struct events *events, char *const *command,
                        GHashTable *paths, struct result *result)
{
    struct backup *backup = g_new(struct backup, 1);
    *backup =
        (struct backup){result->number,     g_strdupv((char **)command),
                        result->started_us, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        g_ptr_array_new(),  NULL};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, paths);
    for (void *path; g_hash_table_iter_next(&iterator, &path, NULL);)
        g_hash_table_add(backup->paths, g_strdup(path));
    g_clear_pointer(&result->unkept, g_free);
    if (!session_call(session, events, copy_files, backup, session->settings->values[SETTING_SLOW].number)) {
        result->unkept = g_strdup("the file system does not answer");
        return;
    }
    for (unsigned i = 0; i < backup->copies->len; i++)
        g_ptr_array_add(result->kept, backup->copies->pdata[i]);
    result->unkept = backup->error ? g_strdup(backup->error->message) : NULL;
    g_clear_error(&backup->error);
    g_ptr_array_unref(backup->copies);
    g_hash_table_unref(backup->paths);
    g_strfreev(backup->command);
    g_free(backup);
}
