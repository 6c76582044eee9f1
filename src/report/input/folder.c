#include "src/report/input/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/base/words.h"
#include "src/queue/client/status/phrase.h"
#include "src/report/input/plausible.h"
#include "src/report/input/skim.h"
#include "src/report/input/source.h"

#define MIB ((size_t)1024 * 1024)
#define LARGEST_FILE_MIB 64
#define MEMORY_FOR_HISTORY (32 * MIB)
#define MEMORY_FOR_PAGE (128 * MIB)
/* Names are sorted in batches, since a user can make any number of files. */
#define NAMES_IN_BATCH 50000
/* The disk fetches these while earlier ones are parsed. */
#define FILES_AHEAD 32
/* The file server's clock is not the node's. */
#define CLOCK_ERROR_S 86400

static const struct skim_key rank_keys[] = {{.name = "host"}, {.name = "suspect"}, {0}};

static const struct skim_key attempt_keys[] = {
    {.name = "verdict"},
    {.name = "cause"},
    {.name = "started"},
    {.name = "ended"},
    {.name = "quiet"},
    {.name = "spared"},
    {.name = "longest"},
    {.name = "host"},
    {.name = "program"},
    {.name = "ranks_left_out"},
    {.name = "ranks", .keys = rank_keys, .often_repeats = true},
    {.name = "command", .first_only = true},
    {.name = "diagnosis", .first_only = true},
    {.name = "suspects", .first_only = true},
    {0},
};

static const struct skim_key report_keys[] = {
    {.name = "format"}, {.name = "job"}, {.name = "attempts", .keys = attempt_keys}, {0}};

struct file {
    char *path;
    int fd; /* -1 if it is not to be read */
    struct stat status;
    GError *fault;
};

static bool check_kind(const struct file *file, GError **error)
{
    if (!S_ISREG(file->status.st_mode))
        return error_set(error, "%s: not a regular file", file->path);
    /* Someone else may have made this name, to count a user's job twice or to have a private file read. */
    if (file->status.st_nlink > 1)
        return error_set(error, "%s: it has several hard links", file->path);
    return file->status.st_size <= (off_t)(LARGEST_FILE_MIB * MIB) ||
           error_set(error, "%s: larger than %d MiB", file->path, LARGEST_FILE_MIB);
}

/* Takes PATH, which is NAME within FOLDER. A file from before SINCE is left closed, without a fault. */
static struct file open_file(int folder, const char *name, char *path, double since)
{
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct file file = {.path = path, .fd = -1};
    if (fd < 0 && errno == ELOOP)
        error_set(&file.fault, "%s: it is a symbolic link", path);
    else if (fd < 0 || fstat(fd, &file.status) != 0)
        error_from_errno(&file.fault, "cannot read %s", path);
    else if ((double)file.status.st_mtime + CLOCK_ERROR_S >= since && check_kind(&file, &file.fault))
        file.fd = fd;
    if (file.fd >= 0)
        posix_fadvise(fd, 0, MIB, POSIX_FADV_WILLNEED);
    else if (fd >= 0)
        close(fd);
    return file;
}

static void close_file(struct file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    g_clear_error(&file->fault);
    g_free(file->path);
}

/* No more than the size that was checked, even if the file grows. */
static char *read_text(const struct file *file, size_t *size, GError **error)
{
    size_t room = (size_t)file->status.st_size;
    g_autofree char *text = g_malloc(room + 1);
    ssize_t got = 1;
    for (*size = 0; *size < room && (got = read(file->fd, text + *size, room - *size)) > 0;)
        *size += (size_t)got;
    if (got < 0) {
        error_from_errno(error, "cannot read %s", file->path);
        return NULL;
    }
    text[*size] = '\0';
    return g_steal_pointer(&text);
}

static json_t *read_job(struct file *file, const struct skim_key *keys, size_t memory)
{
    size_t size;
    GError **error = &file->fault;
    g_autofree char *text = file->fd >= 0 ? read_text(file, &size, error) : NULL;
    if (!text)
        return NULL;
    g_autoptr(json_t) report = skim_json(text, size, keys, memory, error);
    g_autoptr(json_t) job = report ? source_job_of_report(report, file->path, &file->status, error) : NULL;
    if (report && !job)
        return NULL;
    if (!job || !plausible_job(job, phrase_now(), error)) {
        g_prefix_error(error, "%s: ", file->path);
        return NULL;
    }
    json_object_set_new(job, "in_folder", json_true());
    return g_steal_pointer(&job);
}

json_t *folder_read_report(const char *path, GError **error)
{
    struct file file = open_file(AT_FDCWD, path, g_strdup(path), -G_MAXDOUBLE);
    json_t *job = read_job(&file, NULL, MEMORY_FOR_PAGE);
    if (!job)
        g_propagate_error(error, g_steal_pointer(&file.fault));
    close_file(&file);
    return job;
}

/* Replaces NAMES with the next batch. */
static bool list_some(DIR *folder, GPtrArray *names)
{
    g_ptr_array_set_size(names, 0);
    while (names->len < NAMES_IN_BATCH) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry && errno)
            return false;
        if (!entry)
            break;
        if (g_str_has_suffix(entry->d_name, ".json"))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    }
    g_ptr_array_sort(names, words_compare);
    return true;
}

bool folder_each_report(DIR *folder, const char *path, double since, folder_visit_fn *visit, void *context,
                        GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    do {
        if (!list_some(folder, names))
            return error_from_errno(error, "cannot list %s", path);
        struct file files[FILES_AHEAD];
        for (unsigned opened = 0, done = 0; done < names->len; done++) {
            for (; opened < MIN(done + FILES_AHEAD, names->len); opened++)
                files[opened % FILES_AHEAD] =
                    open_file(dirfd(folder), names->pdata[opened],
                              g_build_filename(path, names->pdata[opened], NULL), since);
            struct file *file = &files[done % FILES_AHEAD];
            g_autoptr(json_t) job = read_job(file, report_keys, MEMORY_FOR_HISTORY);
            if (job || file->fault)
                visit(job, file->fault, context);
            close_file(file);
        }
    } while (names->len == NAMES_IN_BATCH);
    return true;
}
