#include "src/queue/courier/streams.h"

#include <fcntl.h>
#include <unistd.h>

#include "src/base/disk.h"
#include "src/base/error.h"
#include "src/queue/agent/agent.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/files.h"

static const char *const streams[] = {AGENT_OUTPUT, AGENT_ERROR};

/* A file of the attempt's own tells by its size how much has been copied. One that it shares needs a tally.
 */
struct mirror {
    char *path;
    char *tally; /* NULL for a file of its own */
};

static void mirror_clear(struct mirror *mirror)
{
    g_free(mirror->path);
    g_free(mirror->tally);
}

typedef struct mirror Mirror;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mirror, mirror_clear)

static struct mirror find_mirror(const struct transfer *transfer, const char *stream)
{
    const json_t *entry = json_object_get(transfer->order, stream);
    g_autofree char *record = transfer_path(transfer->order, "record");
    char *path = transfer_path(entry, "path");
    bool own =
        !path || (json_is_true(json_object_get(entry, "own")) &&
                  (g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_test(path, G_FILE_TEST_EXISTS)));
    return (struct mirror){path, own ? NULL : g_build_filename(record, stream, NULL)};
}

static int open_mirror(const struct mirror *mirror, int flags)
{
    int fd = open(mirror->path, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags, 0666);
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

bool streams_prepare(const struct transfer *transfer, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        g_auto(Mirror) mirror = find_mirror(transfer, streams[i]);
        if (!mirror.path)
            continue;
        int fd = open_mirror(&mirror, mirror.tally ? 0 : O_TRUNC);
        if (fd < 0)
            return error_from_errno(error, "cannot open %s", mirror.path);
        close(fd);
    }
    return true;
}

/* The tally is written before an append too, so that one that was cut short can be told by the file's size.
 */
static bool write_tally(const struct mirror *mirror, int64_t copied, int64_t coming, GError **error)
{
    if (!mirror->tally)
        return true;
    g_autofree char *folder = g_path_get_dirname(mirror->tally);
    g_mkdir_with_parents(folder, 0700);
    g_autoptr(json_t) tally = json_pack("{sI sI sI}", "copied", (json_int_t)copied, "coming",
                                        (json_int_t)coming, "size", (json_int_t)files_size(mirror->path));
    return json_replace_file(mirror->tally, tally, JSON_COMPACT, false, error);
}

static int64_t count_copied(const struct mirror *mirror)
{
    int64_t size = files_size(mirror->path);
    if (!mirror->tally)
        return size;
    g_autoptr(json_t) tally = json_load_file(mirror->tally, 0, NULL);
    return wire_integer(tally, "copied") +
           CLAMP(size - wire_integer(tally, "size"), 0, wire_integer(tally, "coming"));
}

static bool append(const struct mirror *mirror, int64_t copied, GBytes *data, GError **error)
{
    int64_t size = (int64_t)g_bytes_get_size(data);
    if (!write_tally(mirror, copied, size, error))
        return false;
    int fd = open_mirror(mirror, 0);
    bool written = files_write(fd, mirror->path, data, error);
    if (fd >= 0)
        close(fd);
    return written && write_tally(mirror, copied + size, 0, error);
}

enum transfer_step streams_mirror(struct transfer *transfer, const json_t *seen, GError **error)
{
    enum transfer_step step = STEP_DONE;
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        g_auto(Mirror) mirror = find_mirror(transfer, streams[i]);
        int64_t copied = mirror.path ? count_copied(&mirror) : INT64_MAX;
        if (copied >= wire_integer(seen, streams[i]))
            continue;
        g_autoptr(GBytes) data = transfer_get(transfer, streams[i], copied, error);
        if (!data || !append(&mirror, copied, data, error))
            return STEP_FAILED;
        step = STEP_AGAIN;
    }
    return step;
}

bool streams_sync(const struct transfer *transfer, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        g_auto(Mirror) mirror = find_mirror(transfer, streams[i]);
        if (mirror.path && files_size(mirror.path) > 0 && !disk_sync(mirror.path, error))
            return false;
    }
    return true;
}
