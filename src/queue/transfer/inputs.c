#include "src/queue/transfer/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/disk.h"
#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/protocol/records.h"
#include "src/queue/transfer/files.h"

#define INPUTS "inputs"
/* How much is copied before an interruption is looked for. */
#define CHUNK (16 << 20)
/* Where folders cannot be locked. */
#define ABANDONED_US (24 * 3600 * SECOND_US)

char *inputs_folder(const struct home *home, const char *name)
{
    return name ? g_build_filename(home->path, INPUTS, name, NULL) : NULL;
}

bool inputs_is_name(const char *name)
{
    return g_regex_match_simple("^[0-9]{16}-[0-9a-f]{8}$", name, G_REGEX_RAW, 0);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* SOURCES has the path here of each name on the node. */
static bool add_sources(GHashTable *sources, const char *folder, const char *path, GError **error)
{
    g_autofree char *source =
        g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
    g_autofree char *last = g_path_get_basename(path);
    g_autofree char *name = files_plain_name(path);
    const char *top = name ? name : files_stays_inside(last) ? last : "";
    g_autoptr(GPtrArray) below = g_ptr_array_new_with_free_func(g_free);
    if (!files_list(source, "", below, error))
        return false;
    for (unsigned i = 0; i < below->len; i++) {
        g_autofree char *file = g_build_filename(source, below->pdata[i], NULL);
        g_autofree char *target = g_build_filename(top, below->pdata[i], NULL);
        const char *earlier = g_hash_table_lookup(sources, target);
        if (earlier && !is_same_file(earlier, file))
            return error_set(error, "%s and %s would both be %s on the node", earlier, file, target);
        g_hash_table_insert(sources, g_steal_pointer(&target), g_steal_pointer(&file));
    }
    return g_hash_table_size(sources) <= FILES_MOST ||
           error_set(error, "there are more than %d files", FILES_MOST);
}

static const int interruptions[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/* Holds back those that would end us. BEFORE gets the mask to go back to. */
static void defer_interruptions(sigset_t *before)
{
    sigset_t deferred;
    sigemptyset(&deferred);
    for (size_t i = 0; i < G_N_ELEMENTS(interruptions); i++) {
        struct sigaction action;
        if (sigaction(interruptions[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(&deferred, interruptions[i]);
    }
    sigprocmask(SIG_BLOCK, &deferred, before);
}

/* Sets errno if so. */
static bool is_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < G_N_ELEMENTS(interruptions); i++) {
        if (sigismember(&pending, interruptions[i])) {
            errno = EINTR;
            return true;
        }
    }
    return false;
}

/* The lock stays until this process ends, and tells the queue that the copies may yet be submitted. */
static bool make_locked_folder(const char *copies, GError **error)
{
    for (;;) {
        int fd =
            g_mkdir_with_parents(copies, 0700) == 0 ? open(copies, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
        if (fd < 0 && (errno != ENOENT || g_mkdir_with_parents(copies, 0700) != 0))
            return error_from_errno(error, "cannot make %s", copies);
        /* The queue may have tidied it away just before the lock. */
        if (fd >= 0 && (flock(fd, LOCK_EX) != 0 || access(copies, F_OK) == 0))
            return true;
        close(fd);
    }
}

static bool copy_file(const char *source, const char *target, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(target);
    int mode = access(source, X_OK) == 0 ? 0700 : 0600;
    int in = open(source, O_RDONLY | O_CLOEXEC);
    int out = in >= 0 && g_mkdir_with_parents(folder, 0700) == 0
                  ? open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)
                  : -1;
    ssize_t count = out < 0 ? -1 : 1;
    while (count > 0)
        count = is_interrupted() ? -1 : sendfile(out, in, NULL, CHUNK);
    if (count < 0)
        error_from_errno(error, "cannot copy %s to %s", source, folder);
    if (in >= 0)
        close(in);
    if (out >= 0)
        close(out);
    return count == 0;
}

static bool copy_all(const struct home *home, GHashTable *sources, const char *copies, GError **error)
{
    g_autoptr(GList) names = g_hash_table_get_keys(sources);
    int64_t size = 0;
    for (const GList *name = names; name; name = name->next)
        size += files_size(g_hash_table_lookup(sources, name->data));
    if (size > INPUTS_LARGEST)
        return error_set(error, "the input files are larger than 64 GiB");
    if (!make_locked_folder(copies, error))
        return false;
    for (const GList *name = names; name; name = name->next) {
        g_autofree char *target = g_build_filename(copies, name->data, NULL);
        if (!copy_file(g_hash_table_lookup(sources, name->data), target, error))
            return false;
    }
    g_autofree char *place = home_file(home, INPUTS);
    return files_sync_tree(copies, error) && disk_sync(place, error) && disk_sync(home->path, error) &&
           (!is_interrupted() || error_set(error, "interrupted"));
}

char *inputs_copy(const struct home *home, const char *folder, char *const *paths, GError **error)
{
    g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (; *paths; paths++)
        if (!add_sources(sources, folder, *paths, error))
            return NULL;
    g_autofree char *name = g_strdup_printf("%016" PRId64 "-%08x", g_get_real_time(), g_random_int());
    g_autofree char *copies = inputs_folder(home, name);
    sigset_t mask;
    defer_interruptions(&mask);
    bool copied = copy_all(home, sources, copies, error);
    if (!copied)
        records_remove(copies);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return copied ? g_steal_pointer(&name) : NULL;
}

void inputs_remove(const struct home *home, const char *name)
{
    g_autofree char *copies = name && inputs_is_name(name) ? inputs_folder(home, name) : NULL;
    if (copies)
        records_remove(copies);
}

static void remove_if_abandoned(const struct home *home, const char *name)
{
    g_autofree char *copies = inputs_folder(home, name);
    int fd = open(copies, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 ||
        (errno != EWOULDBLOCK && g_ascii_strtoll(name, NULL, 10) < g_get_real_time() - ABANDONED_US))
        inputs_remove(home, name);
    close(fd);
}

void inputs_tidy(const struct home *home, GHashTable *in_use)
{
    g_autofree char *place = home_file(home, INPUTS);
    g_autoptr(GDir) entries = g_dir_open(place, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (!g_hash_table_contains(in_use, name))
            remove_if_abandoned(home, name);
}
