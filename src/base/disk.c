#include "src/base/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "src/base/error.h"

bool disk_sync(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    /* EINVAL: it is of a kind that cannot be synced. */
    bool synced =
        (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) || error_from_errno(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return synced;
}

static bool replace(const char *path, const char *text, int mode, bool durable, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, mode);
    if (fd < 0)
        return error_from_errno(error, "cannot write %s", path);
    bool written = dprintf(fd, "%s\n", text) >= 0 && (!durable || fdatasync(fd) == 0);
    written &= close(fd) == 0;
    if (!written || rename(draft, path) != 0) {
        error_from_errno(error, "cannot write %s", path);
        unlink(draft);
        return false;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    if (durable)
        disk_sync(folder, NULL);
    return true;
}

bool disk_replace(const char *path, const char *text, bool durable, GError **error)
{
    return replace(path, text, 0666, durable, error);
}

bool disk_replace_privately(const char *path, const char *text, GError **error)
{
    return replace(path, text, 0600, false, error);
}
