#include "watchdog/probe/output/follower.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "watchdog/probe/output/logfile.h"
#include "watchdog/probe/proc/procfile.h"

#define MOST_FILES 10000
#define MOST_THREADS 16
/* How much of the working folder is noted before the start; a crowded one may be slow to list. */
#define MOST_NEIGHBOURS 64
#define START_PATIENCE_US SECOND_US
#define STUCK_AFTER_US (500 * MILLISECOND_US)

enum task_kind {
    TASK_NOTE_OLD,
    TASK_GLOB,
    TASK_REDIRECTION,
};

struct task {
    enum task_kind kind;
    char *path;
    int pid; /* of a redirection, with its descriptor */
    int fd;
    int64_t started_us; /* 0 while it is not under way */
    bool retired;
};

struct file {
    struct {
        dev_t device;
        ino_t inode;
    } key;
    bool busy;
    bool ours; /* our own output, which is never read */
    struct logfile log;
};

struct follower {
    GMutex mutex;
    GCond task_ended;
    struct scanner *scanner;
    const struct settings *settings;
    char *const *command;
    struct timespec started;
    GThreadPool *pool;
    GHashTable *tasks; /* by path */
    GHashTable *files; /* by key */
    struct task note_old;
    int under_way;
};

static guint hash_file(const void *file)
{
    return (guint)((const struct file *)file)->key.inode;
}

static gboolean same_file(const void *left_pointer, const void *right_pointer)
{
    const struct file *left = left_pointer;
    const struct file *right = right_pointer;
    return left->key.device == right->key.device && left->key.inode == right->key.inode;
}

/* The file for this thread alone, or NULL. IS_NEW: it was not known before. */
static struct file *claim_file(struct follower *follower, const struct stat *status, bool *is_new)
{
    struct file wanted = {.key = {status->st_dev, status->st_ino}};
    g_mutex_lock(&follower->mutex);
    struct file *file = g_hash_table_lookup(follower->files, &wanted);
    *is_new = !file;
    if (!file && g_hash_table_size(follower->files) < MOST_FILES) {
        file = g_new(struct file, 1);
        *file = wanted;
        g_hash_table_add(follower->files, file);
    }
    file = file && !file->busy && !file->ours ? file : NULL;
    if (file)
        file->busy = true;
    g_mutex_unlock(&follower->mutex);
    return file;
}

/* For a file first seen after the start. Reading old errors could get a healthy job killed, whereas
 * skipping the first new ones only lengthens a wait. */
static bool may_hold_old_output(const struct follower *follower, const struct task *task, int fd,
                                const struct stat *status)
{
    struct statx birth;
    bool born_known =
        statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &birth) == 0 && (birth.stx_mask & STATX_BTIME);
    struct timespec born =
        born_known ? (struct timespec){birth.stx_btime.tv_sec, birth.stx_btime.tv_nsec} : status->st_mtim;
    bool older = born.tv_sec != follower->started.tv_sec ? born.tv_sec < follower->started.tv_sec
                                                         : born.tv_nsec < follower->started.tv_nsec;
    if (!follower->command)
        return false;
    if (task->kind == TASK_GLOB)
        return older;
    return (older || !born_known) && procfile_appends(task->pid, task->fd);
}

/* Returns false if PATH is no regular file. */
static bool visit(struct follower *follower, const struct task *task, const char *path, const char *name)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    bool is_new;
    struct file *file = claim_file(follower, &status, &is_new);
    if (!file)
        return true;
    bool wanted =
        is_new ? status.st_size > 0 : task->kind != TASK_NOTE_OLD && logfile_changed(&file->log, &status);
    /* Without blocking: it may have become a FIFO just now. */
    int fd = wanted ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == file->key.inode) {
        if (is_new && (task->kind == TASK_NOTE_OLD || may_hold_old_output(follower, task, fd, &status)))
            logfile_skip(&file->log, fd, &status);
        else
            logfile_read(&file->log, fd, &status, name, follower->scanner);
    } else if (wanted) {
        /* We may not read it, but it has changed. */
        logfile_skip(&file->log, -1, &status);
        if (!is_new)
            scanner_note_progress(follower->scanner, g_get_monotonic_time());
    }
    if (fd >= 0)
        close(fd);
    g_mutex_lock(&follower->mutex);
    file->busy = false;
    g_mutex_unlock(&follower->mutex);
    return true;
}

static void visit_glob(struct follower *follower, const struct task *task, const char *pattern)
{
    const char *report = settings_text(follower->settings, SETTING_REPORT);
    glob_t found;
    if (glob(pattern, GLOB_NOCHECK | GLOB_BRACE | GLOB_TILDE | GLOB_NOSORT, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (g_strcmp0(found.gl_pathv[i], report) != 0)
            visit(follower, task, found.gl_pathv[i], found.gl_pathv[i]);
    globfree(&found);
}

static void note_old_output(struct follower *follower, const struct task *task)
{
    const GPtrArray *globs = follower->settings->values[SETTING_WATCH].texts;
    for (unsigned i = 0; i < globs->len; i++)
        visit_glob(follower, task, globs->pdata[i]);
    for (char *const *argument = follower->command; *argument; argument++) {
        for (const char *append = *argument; (append = strstr(append, ">>")); append += 2) {
            const char *start = append + 2 + strspn(append + 2, " \t'\"");
            g_autofree char *target = g_strndup(start, strcspn(start, " \t\n;&|<>)'\""));
            visit(follower, task, target, target);
        }
    }
    DIR *folder = opendir(".");
    const struct dirent *entry;
    for (int count = 0; folder && count < MOST_NEIGHBOURS && (entry = readdir(folder)); count++)
        if (entry->d_type == DT_REG || entry->d_type == DT_UNKNOWN)
            visit(follower, task, entry->d_name, entry->d_name);
    if (folder)
        closedir(folder);
}

/* Through the descriptor while it lasts, which also reaches renamed files and other mount namespaces.
 * Returns false once there is nothing more to follow. */
static bool visit_redirection(struct follower *follower, const struct task *task)
{
    g_autofree char *folder = g_get_current_dir();
    bool below = g_str_has_prefix(task->path, folder) && task->path[strlen(folder)] == '/';
    const char *name = below ? task->path + strlen(folder) + 1 : task->path;
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", task->pid, task->fd);
    g_autofree char *target = g_file_read_link(link, NULL);
    if (target && visit(follower, task, link, name) && strcmp(target, task->path) == 0)
        return true;
    return visit(follower, task, task->path, name);
}

static void run_task(void *data, void *context)
{
    struct task *task = data;
    struct follower *follower = context;
    bool retired = false;
    if (task->kind == TASK_NOTE_OLD)
        note_old_output(follower, task);
    else if (task->kind == TASK_GLOB)
        visit_glob(follower, task, task->path);
    else
        retired = !visit_redirection(follower, task);
    g_mutex_lock(&follower->mutex);
    task->retired = retired;
    task->started_us = 0;
    follower->under_way--;
    g_cond_signal(&follower->task_ended);
    g_mutex_unlock(&follower->mutex);
}

static void start_task(struct follower *follower, struct task *task)
{
    task->started_us = g_get_monotonic_time();
    follower->under_way++;
    if (follower->pool)
        g_thread_pool_push(follower->pool, task, NULL);
}

static void await_tasks(struct follower *follower, int left_alone, int64_t patience_us)
{
    int64_t deadline_us = g_get_monotonic_time() + patience_us;
    while (follower->under_way > left_alone &&
           g_cond_wait_until(&follower->task_ended, &follower->mutex, deadline_us))
        continue;
}

static void task_free(void *pointer)
{
    g_free(((struct task *)pointer)->path);
    g_free(pointer);
}

static struct task *add_task(struct follower *follower, enum task_kind kind, const char *path)
{
    struct task *task = g_new(struct task, 1);
    *task = (struct task){.kind = kind, .path = g_strdup(path)};
    g_hash_table_replace(follower->tasks, task->path, task);
    return task;
}

struct follower *follower_new(struct scanner *scanner, const struct settings *settings, char *const *command)
{
    struct follower *follower = g_new0(struct follower, 1);
    g_mutex_init(&follower->mutex);
    g_cond_init(&follower->task_ended);
    follower->scanner = scanner;
    follower->settings = settings;
    follower->command = command;
    clock_gettime(CLOCK_REALTIME_COARSE, &follower->started);
    /* A shared pool would abort when it cannot have a thread. Without one, our files merely never answer. */
    g_autoptr(GError) no_thread = NULL;
    follower->pool = g_thread_pool_new(run_task, follower, 1, TRUE, &no_thread);
    follower->tasks = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, task_free);
    follower->files = g_hash_table_new_full(hash_file, same_file, g_free, NULL);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct stat status;
        bool is_new;
        struct file *file = fstat(fd, &status) == 0 ? claim_file(follower, &status, &is_new) : NULL;
        if (file)
            file->ours = true;
    }
    const GPtrArray *globs = settings->values[SETTING_WATCH].texts;
    for (unsigned i = 0; i < globs->len; i++)
        add_task(follower, TASK_GLOB, globs->pdata[i]);
    g_mutex_lock(&follower->mutex);
    if (command)
        start_task(follower, &follower->note_old);
    await_tasks(follower, 0, START_PATIENCE_US);
    g_mutex_unlock(&follower->mutex);
    return follower;
}

void follower_add_redirection(struct follower *follower, int pid, int fd, const char *path)
{
    g_mutex_lock(&follower->mutex);
    struct task *task = g_hash_table_lookup(follower->tasks, path);
    if (!task && g_hash_table_size(follower->tasks) < MOST_FILES)
        task = add_task(follower, TASK_REDIRECTION, path);
    if (task && !task->started_us) {
        task->pid = pid;
        task->fd = fd;
        task->retired = false;
    }
    g_mutex_unlock(&follower->mutex);
}

bool follower_poll(struct follower *follower, int64_t patience_us)
{
    int64_t long_ago_us = g_get_monotonic_time() - STUCK_AFTER_US;
    g_mutex_lock(&follower->mutex);
    int stuck = follower->note_old.started_us != 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, follower->tasks);
    for (struct task *task; g_hash_table_iter_next(&iterator, NULL, (void **)&task);) {
        if (task->started_us)
            stuck += task->started_us < long_ago_us;
        else if (task->retired)
            g_hash_table_iter_remove(&iterator);
        else
            start_task(follower, task);
    }
    /* One file that hangs must not hold up the others. */
    int threads = MIN(stuck + 1, MOST_THREADS);
    if (follower->pool && threads > g_thread_pool_get_max_threads(follower->pool))
        g_thread_pool_set_max_threads(follower->pool, threads, NULL);
    await_tasks(follower, stuck, patience_us);
    g_mutex_unlock(&follower->mutex);
    return stuck == 0;
}

bool follower_free(struct follower *follower)
{
    g_mutex_lock(&follower->mutex);
    bool held = follower->under_way > 0;
    g_mutex_unlock(&follower->mutex);
    if (held)
        return false;
    if (follower->pool)
        g_thread_pool_free(follower->pool, FALSE, TRUE);
    g_hash_table_unref(follower->tasks);
    g_hash_table_unref(follower->files);
    g_cond_clear(&follower->task_ended);
    g_mutex_clear(&follower->mutex);
    g_free(follower);
    return true;
}
