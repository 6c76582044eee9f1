#include "src/queue/transfer/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/disk.h"
#include "src/base/error.h"
#include "src/queue/transfer/channel.h"

#define MOST_LEFT_OUT 100
#define LONGEST_LEFT_OUT 300

bool files_stays_inside(const char *name)
{
    g_autofree char *framed = g_strconcat("/", name ? name : "", "/", NULL);
    return strlen(framed) < PATH_MAX && !strstr(framed, "//") && !strstr(framed, "/./") &&
           !strstr(framed, "/../");
}

char *files_plain_name(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    GString *name = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        if (**part && strcmp(*part, ".") != 0)
            g_string_append_printf(name, "%s%s", name->len ? "/" : "", *part);
    return g_string_free(name, *path == '/' || !files_stays_inside(name->str));
}

bool files_match(const char *pattern, const char *name)
{
    size_t length = strlen(pattern);
    return (strncmp(pattern, name, length) == 0 && (!name[length] || name[length] == '/')) ||
           fnmatch(pattern, name, FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) == 0;
}

bool files_list(const char *folder, const char *name, GPtrArray *names, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return error_from_errno(error, "cannot read %s", path);
    if (S_ISREG(status.st_mode)) {
        if (names->len >= FILES_MOST)
            return error_set(error, "there are more than %d files", FILES_MOST);
        g_ptr_array_add(names, g_strdup(name));
        return true;
    }
    if (!S_ISDIR(status.st_mode))
        return error_set(error, "%s is neither a file nor a folder", path);
    g_autoptr(GDir) entries = g_dir_open(path, 0, error);
    bool whole = entries != NULL;
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        g_autofree char *below = g_build_filename(name, entry, NULL);
        g_autofree char *full = g_build_filename(path, entry, NULL);
        if (g_file_test(full, G_FILE_TEST_IS_REGULAR) ||
            (lstat(full, &status) == 0 && S_ISDIR(status.st_mode)))
            whole &= files_list(folder, below, names, whole ? error : NULL);
    }
    return whole;
}

void files_note_left_out(json_t *names, const char *name)
{
    g_autofree char *shown =
        g_strdup_printf("%.*s%s", LONGEST_LEFT_OUT, name, strlen(name) > LONGEST_LEFT_OUT ? "..." : "");
    if (json_array_size(names) < MOST_LEFT_OUT)
        json_array_append_new(names, json_text(shown));
}

GBytes *files_read(const char *path, int64_t offset, GError **error)
{
    size_t wanted = (size_t)CLAMP(files_size(path) - offset, 1, CHANNEL_LARGEST_PAYLOAD);
    g_autofree char *data = g_malloc(wanted);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : pread(fd, data, wanted, offset);
    if (size < 0)
        error_from_errno(error, "cannot read %s", path);
    if (fd >= 0)
        close(fd);
    return size < 0 ? NULL : g_bytes_new_take(g_steal_pointer(&data), (gsize)size);
}

bool files_are_equal(const char *one, const char *other)
{
    int64_t size = files_size(one);
    int64_t offset = 0;
    do {
        g_autoptr(GBytes) first = size == files_size(other) ? files_read(one, offset, NULL) : NULL;
        g_autoptr(GBytes) second = first ? files_read(other, offset, NULL) : NULL;
        if (!second || !g_bytes_equal(first, second))
            return false;
        offset += MAX((int64_t)g_bytes_get_size(first), 1);
    } while (offset < size);
    return true;
}

bool files_write(int fd, const char *path, GBytes *data, GError **error)
{
    gsize size;
    const char *bytes = g_bytes_get_data(data, &size);
    ssize_t count = fd < 0 ? -1 : 0;
    for (size_t done = 0; count >= 0 && done < size; done += (size_t)MAX(count, 0))
        count = write(fd, bytes + done, size - done);
    return count >= 0 || error_from_errno(error, "cannot write %s", path);
}

bool files_write_at(const char *path, int64_t offset, GBytes *data, int mode, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int fd = g_mkdir_with_parents(folder, 0700) == 0 ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, mode) : -1;
    if (fd >= 0)
        lseek(fd, offset, SEEK_SET);
    bool written = files_write(fd, path, data, error);
    if (fd >= 0 && close(fd) != 0 && written)
        return error_from_errno(error, "cannot write %s", path);
    return written;
}

int64_t files_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

static int sync_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
                      G_GNUC_UNUSED struct FTW *walk)
{
    return disk_sync(path, NULL) ? 0 : -1;
}

bool files_sync_tree(const char *folder, GError **error)
{
    return nftw(folder, sync_entry, 4, FTW_DEPTH | FTW_PHYS) == 0 ||
           error_from_errno(error, "cannot write in %s", folder);
}
