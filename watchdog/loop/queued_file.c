#include "watchdog/loop/queued_file.h"

#include <string.h>

#include "watchdog/probe/output/write_all.h"

#define MOST_WAITING_WRITES 10000

struct queued_file {
    int fd;
    struct worker *worker;
};

struct chunk {
    int fd;
    size_t length;
    char bytes[];
};

static void write_chunk(void *data)
{
    g_autofree struct chunk *chunk = data;
    write_all(chunk->fd, chunk->bytes, chunk->length);
}

bool queued_file_write(int fd, struct worker *worker, const char *bytes, size_t length)
{
    if (worker_backlog(worker) >= MOST_WAITING_WRITES)
        return false;
    struct chunk *chunk = g_malloc(sizeof *chunk + length);
    *chunk = (struct chunk){fd, length};
    memcpy(chunk->bytes, bytes, length);
    worker_push(worker, write_chunk, chunk);
    return true;
}

static ssize_t on_write(void *cookie, const char *bytes, size_t length)
{
    const struct queued_file *file = cookie;
    return queued_file_write(file->fd, file->worker, bytes, length) ? (ssize_t)length : 0;
}

static int on_close(void *cookie)
{
    g_free(cookie);
    return 0;
}

FILE *queued_file_open(int fd, struct worker *worker)
{
    struct queued_file *file = g_new(struct queued_file, 1);
    *file = (struct queued_file){fd, worker};
    return fopencookie(file, "w", (cookie_io_functions_t){.write = on_write, .close = on_close});
}
