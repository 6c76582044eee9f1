#include "watchdog/probe/output/splitter.h"

#include <glib.h>
#include <string.h>

#define STEP (SPLITTER_PIECE - SPLITTER_OVERLAP)

static void extend_pending(struct splitter *splitter, const char *bytes, size_t length,
                           splitter_block_fn *on_block, void *context)
{
    while (length > 0) {
        if (splitter->length == SPLITTER_PIECE) {
            on_block(splitter->pending, SPLITTER_PIECE, context);
            memmove(splitter->pending, splitter->pending + STEP, SPLITTER_OVERLAP);
            splitter->length = SPLITTER_OVERLAP;
        }
        size_t taken = MIN(length, SPLITTER_PIECE - splitter->length);
        memcpy(splitter->pending + splitter->length, bytes, taken);
        splitter->length += taken;
        bytes += taken;
        length -= taken;
    }
}

void splitter_finish(struct splitter *splitter, splitter_block_fn *on_block, void *context)
{
    if (splitter->length == 0)
        return;
    splitter->pending[splitter->length] = '\n';
    on_block(splitter->pending, splitter->length + 1, context);
    splitter->length = 0;
}

void splitter_feed(struct splitter *splitter, const char *bytes, size_t length, splitter_block_fn *on_block,
                   void *context)
{
    const char *end = bytes + length;
    const char *first = memchr(bytes, '\n', length);
    if (first && splitter->length > 0) {
        extend_pending(splitter, bytes, (size_t)(first - bytes), on_block, context);
        splitter_finish(splitter, on_block, context);
        bytes = first + 1;
    }
    const char *last = first ? memrchr(bytes, '\n', (size_t)(end - bytes)) : NULL;
    if (last) {
        on_block(bytes, (size_t)(last + 1 - bytes), context);
        bytes = last + 1;
    }
    extend_pending(splitter, bytes, (size_t)(end - bytes), on_block, context);
}

size_t splitter_take_line(const char *block, size_t length, splitter_line_fn *on_line, void *context)
{
    const char *newline = memchr(block, '\n', length);
    size_t left = newline ? (size_t)(newline - block) : length;
    size_t taken = newline ? left + 1 : left;
    for (; left > SPLITTER_PIECE; block += STEP, left -= STEP)
        on_line(block, SPLITTER_PIECE, false, context);
    on_line(block, left, newline != NULL, context);
    return taken;
}

size_t splitter_count_lines(const char *bytes, size_t length)
{
    /* Sixteen bytes at a time; a lane of the sum can count to 255. */
    typedef unsigned char lanes __attribute__((vector_size(16)));
    size_t count = 0;
    size_t at = 0;
    while (at + sizeof(lanes) <= length) {
        lanes sum = {0};
        for (int step = 0; step < 255 && at + sizeof(lanes) <= length; step++, at += sizeof(lanes)) {
            lanes chunk;
            memcpy(&chunk, bytes + at, sizeof chunk);
            sum -= (lanes)(chunk == '\n');
        }
        for (size_t lane = 0; lane < sizeof(lanes); lane++)
            count += sum[lane];
    }
    for (; at < length; at++)
        count += bytes[at] == '\n';
    return count;
}
