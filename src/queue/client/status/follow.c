#include "src/queue/client/status/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/text.h"
#include "src/queue/client/client.h"
#include "src/queue/protocol/wire.h"

#define PAUSE_US (200 * MILLISECOND_US)

struct stream {
    const char *key;
    FILE *destination;
    char *path; /* or NULL */
    off_t copied;
};

/* Opened anew each time, which is what makes NFS show the new end. */
static void copy_new_bytes(struct stream *stream)
{
    struct stat status;
    bool regular = stream->path && g_file_test(stream->path, G_FILE_TEST_IS_REGULAR);
    int fd = regular ? open(stream->path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    if (fstat(fd, &status) != 0)
        status.st_size = stream->copied;
    if (status.st_size < stream->copied)
        stream->copied = 0;
    char chunk[65536];
    /* Only up to the size just seen, because our own output may be this very file. */
    for (ssize_t size;
         stream->copied < status.st_size && (size = pread(fd, chunk, sizeof chunk, stream->copied)) > 0;) {
        fwrite(chunk, 1, (size_t)size, stream->destination);
        stream->copied += size;
    }
    fflush(stream->destination);
    close(fd);
}

/* Gives whether the attempt has a file of its own. */
static bool turn_to(struct stream *stream, const json_t *attempt)
{
    char *path = wire_unpack_bytes(json_object_get(attempt, stream->key));
    bool another = g_strcmp0(path, stream->path) != 0;
    if (another) {
        stream->copied = 0;
        if (path && access(path, R_OK) != 0)
            text_complain(g_get_prgname(), "cannot read %s: %s", path, g_strerror(errno));
    }
    g_free(stream->path);
    stream->path = path;
    return another;
}

/* Gives whether the job has ended. Its files are read after the queue has said so, so nothing is missed. */
static bool catch_up(const json_t *reply, struct stream *streams, int64_t job, int64_t *attempt)
{
    const json_t *outputs = json_object_get(reply, "outputs");
    for (size_t i = 0;; i++) {
        copy_new_bytes(&streams[0]);
        copy_new_bytes(&streams[1]);
        const json_t *next = json_array_get(outputs, i);
        if (!next)
            return json_is_true(json_object_get(reply, "done"));
        *attempt = wire_integer(next, "attempt");
        if (turn_to(&streams[0], next) && *attempt > 1)
            text_complain(g_get_prgname(), "job %" PRId64 ", attempt %" PRId64, job, *attempt);
        turn_to(&streams[1], next);
    }
}

bool follow_run(int64_t job, GError **error)
{
    struct stream streams[] = {{"output", stdout, NULL, 0}, {"error", stderr, NULL, 0}};
    bool ended = false;
    for (int64_t attempt = 0; !ended; g_usleep(ended ? 0 : PAUSE_US)) {
        g_autoptr(json_t) request = json_pack("{sI sI}", "id", (json_int_t)job, "after", (json_int_t)attempt);
        g_autoptr(json_t) reply = client_ask("outputs", request, error);
        if (!reply)
            break;
        ended = catch_up(reply, streams, job, &attempt);
        if (!ended && ferror(stdout)) {
            error_set(error, "cannot write to standard output");
            break;
        }
    }
    g_free(streams[0].path);
    g_free(streams[1].path);
    return ended;
}
