#include "src/backends/starter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/error.h"
#include "src/base/excerpt.h"
#include "src/base/paths.h"
#include "src/base/words.h"

#define CLAIM_LINK "starter"
#define FAILURE_LINK "start-failure"
#define LONGEST_FAILURE 1000
#define SUPERVISOR_PREFIX "yawatch: "

/* "PID START-TIME", which a reused pid does not match. NULL with errno ESRCH or ENOENT once it is dead. */
static char *identify(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char line[1024] = "";
    ssize_t size = read(fd, line, sizeof line - 1);
    close(fd);
    const char *name_end = size > 0 ? strrchr(line, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", 21);
    if (g_strv_length(fields) > 20 && !strchr("ZX", fields[0][0]))
        return g_strdup_printf("%d %s", pid, fields[19]);
    errno = ESRCH;
    return NULL;
}

char *starter_read_link(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_read_link(path, NULL);
}

bool starter_make_link(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return text && symlink(text, path) == 0;
}

enum starter_state starter_check(const char *folder)
{
    g_autofree char *claimed = starter_read_link(folder, CLAIM_LINK);
    if (!claimed) {
        g_autofree char *path = g_build_filename(folder, CLAIM_LINK, NULL);
        struct stat link;
        return lstat(path, &link) != 0 && (errno == ENOENT || errno == ENOTDIR) ? STARTER_NONE
                                                                                : STARTER_ALIVE;
    }
    g_autofree char *present = identify((pid_t)strtol(claimed, NULL, 10));
    if (!present)
        return errno == ENOENT || errno == ESRCH ? STARTER_GONE : STARTER_ALIVE;
    return strcmp(claimed, present) == 0 ? STARTER_ALIVE : STARTER_GONE;
}

char *starter_failure(const char *folder)
{
    return starter_read_link(folder, FAILURE_LINK);
}

bool starter_write_file(const char *path, const void *data, size_t size, GError **error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    bool written = file && (size == 0 || fwrite(data, size, 1, file) == 1);
    if (file)
        written &= fclose(file) == 0;
    return written || error_from_errno(error, "cannot write %s", path);
}

/* The copy keeps the script's name, which profiles match. The interpreter is named, and not left to the
 * kernel, because home folders are often mounted noexec. */
static bool add_script(GPtrArray *argv, const struct attempt *attempt, const struct launch *launch,
                       GError **error)
{
    g_autofree char *folder = g_build_filename(attempt->folder, "script", NULL);
    g_autofree char *name = g_path_get_basename(launch->command[0]);
    char *copy = g_build_filename(folder, name, NULL);
    words_append(argv, (const char *const *)launch->interpreter);
    g_ptr_array_add(argv, copy);
    mkdir(folder, 0700);
    return starter_write_file(copy, g_bytes_get_data(launch->script, NULL), g_bytes_get_size(launch->script),
                              error);
}

static char **build_argv(const char *supervisor, const struct attempt *attempt, const struct launch *launch,
                         GError **error)
{
    GPtrArray *argv = g_ptr_array_new();
    /* Should the state folder be moved now, the job must not run with a record that its queue cannot find. */
    g_autofree char *record = g_strconcat(attempt->folder, RECORD_EXISTING, NULL);
    WORDS_ADD(argv, supervisor, "--record", record, "--attempt", g_strdup_printf("%d", attempt->number));
    words_append(argv, (const char *const *)launch->flags);
    g_ptr_array_add(argv, "--");
    if (launch->script && !add_script(argv, attempt, launch, error))
        return NULL;
    words_append(argv, (const char *const *)launch->command + (launch->script ? 1 : 0));
    g_ptr_array_add(argv, NULL);
    return (char **)g_ptr_array_free(argv, FALSE);
}

static bool redirect(int stream, const char *path, int flags, GError **error)
{
    /* Without O_NONBLOCK, a FIFO that nobody reads would hold the job's cores for ever. */
    int fd = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    return (fd >= 0 && fcntl(fd, F_SETFL, flags & O_APPEND) == 0 && dup2(fd, stream) == stream) ||
           error_from_errno(error, "cannot open %s", path);
}

bool starter_enter_folder(const struct attempt *attempt, const struct launch *launch, GError **error)
{
    umask((mode_t)launch->umask);
    if (chdir(launch->folder) != 0)
        return error_from_errno(error, "cannot enter %s", launch->folder);
    int flags = O_WRONLY | O_CREAT | O_APPEND;
    return redirect(STDIN_FILENO, "/dev/null", O_RDONLY, error) &&
           redirect(STDOUT_FILENO, attempt->output, flags | (launch->empty_output ? O_TRUNC : 0), error) &&
           (attempt->error
                ? redirect(STDERR_FILENO, attempt->error, flags | (launch->empty_error ? O_TRUNC : 0), error)
                : dup2(STDOUT_FILENO, STDERR_FILENO) >= 0);
}

G_GNUC_NORETURN static void run(const char *supervisor, const struct attempt *attempt,
                                const struct launch *launch, starter_fn *start)
{
    if (!starter_make_link(attempt->folder, CLAIM_LINK, identify(getpid())))
        _exit(EXIT_OWN_ERROR);
    GError *error = NULL;
    char **argv = build_argv(supervisor, attempt, launch, &error);
    if (argv && start(argv, attempt, launch, &error))
        _exit(0);
    starter_make_link(attempt->folder, FAILURE_LINK,
                      g_strndup(error ? error->message : NULL, LONGEST_FAILURE));
    _exit(EXIT_OWN_ERROR);
}

static bool make_folder(const struct attempt *attempt, GError **error)
{
    g_autofree char *records = g_path_get_dirname(attempt->folder);
    if (access(records, F_OK) != 0)
        mkdir(records, 0700);
    return mkdir(attempt->folder, 0700) == 0 || errno == EEXIST ||
           error_from_errno(error, "cannot make %s", attempt->folder);
}

pid_t starter_fork(const struct attempt *attempt, const struct launch *launch, starter_fn *start,
                   GError **error)
{
    /* In the middle of an upgrade, jobs should wait for the supervisor instead of failing one by one. */
    g_autofree char *supervisor = paths_program("yawatch");
    if (access(supervisor, X_OK) != 0) {
        error_from_errno(error, "cannot run %s", supervisor);
        return -1;
    }
    if (!make_folder(attempt, error))
        return -1;
    pid_t child = child_fork(&(struct child_options){.own_session = true}, error);
    if (child == 0)
        run(supervisor, attempt, launch, start);
    return child;
}

json_t *starter_explain(const struct attempt *attempt)
{
    g_autofree char *failure = starter_failure(attempt->folder);
    if (failure)
        return backend_result(attempt, VERDICT_FAILED, failure);
    g_auto(GStrv) last = excerpt_last_lines(attempt->error ? attempt->error : attempt->output, 1);
    if (!attempt->signalled && last[0] && g_str_has_prefix(last[0], SUPERVISOR_PREFIX))
        return backend_result(attempt, VERDICT_FAILED, last[0] + strlen(SUPERVISOR_PREFIX));
    return backend_result(attempt, VERDICT_LOST, "the supervisor ended before it started the job");
}

json_t *starter_status(const struct attempt *attempt)
{
    json_t *status = record_read_status(attempt->folder);
    return status ? status : record_read_start(attempt->folder);
}

bool starter_cancel(const struct attempt *attempt, GError **error)
{
    return make_folder(attempt, error) && record_request_cancel(attempt->folder, error);
}
