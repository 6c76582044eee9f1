#include "watchdog/probe/output/logfile.h"

#include <string.h>
#include <unistd.h>

#include "watchdog/probe/output/splitter.h"

#define BUFFER_SIZE (64 * 1024)
/* Past this, a file is not read just to number its lines, and a backlog is skipped. */
#define LONGEST_READ ((off_t)256 * 1024 * 1024)

static size_t read_mark(int fd, off_t offset, char *mark)
{
    off_t wanted = MIN(offset, LOGFILE_MARK);
    ssize_t length = fd < 0 ? 0 : pread(fd, mark, (size_t)wanted, offset - wanted);
    return (size_t)MAX(length, 0);
}

void logfile_skip(struct logfile *file, int fd, const struct stat *status)
{
    file->offset = status->st_size;
    file->modified = status->st_mtim;
    file->mark_length = read_mark(fd, file->offset, file->mark);
}

bool logfile_changed(const struct logfile *file, const struct stat *status)
{
    return status->st_size != file->offset || status->st_mtim.tv_sec != file->modified.tv_sec ||
           status->st_mtim.tv_nsec != file->modified.tv_nsec;
}

static bool was_rewritten(const struct logfile *file, int fd, const struct stat *status)
{
    char mark[LOGFILE_MARK];
    return status->st_size < file->offset ||
           (file->mark_length > 0 && (read_mark(fd, file->offset, mark) != file->mark_length ||
                                      memcmp(mark, file->mark, file->mark_length) != 0));
}

static uint64_t count_lines_before(int fd, off_t offset, char *buffer)
{
    uint64_t lines = 0;
    ssize_t length = 1;
    for (off_t at = 0; offset <= LONGEST_READ && at < offset && length > 0; at += length) {
        length = pread(fd, buffer, (size_t)MIN(offset - at, BUFFER_SIZE), at);
        lines += splitter_count_lines(buffer, (size_t)MAX(length, 0));
    }
    return lines;
}

void logfile_read(struct logfile *file, int fd, const struct stat *status, const char *name,
                  struct scanner *scanner)
{
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    if (was_rewritten(file, fd, status)) {
        file->offset = 0;
        if (file->source)
            scanner_rewind(file->source, g_get_monotonic_time());
    } else if (status->st_size == file->offset && file->offset > 0) {
        scanner_note_progress(scanner, g_get_monotonic_time());
    }
    if (file->source)
        scanner_rename_source(file->source, name);
    else
        file->source = scanner_add_source(scanner, name, count_lines_before(fd, file->offset, buffer));
    if (status->st_size - file->offset > LONGEST_READ) {
        file->offset = status->st_size - BUFFER_SIZE;
        scanner_note_progress(scanner, g_get_monotonic_time());
    }
    while (file->offset < status->st_size) {
        ssize_t length =
            pread(fd, buffer, (size_t)MIN(status->st_size - file->offset, BUFFER_SIZE), file->offset);
        if (length <= 0)
            break;
        scanner_feed(file->source, buffer, (size_t)length, g_get_monotonic_time());
        file->offset += length;
    }
    file->modified = status->st_mtim;
    file->mark_length = read_mark(fd, file->offset, file->mark);
}
