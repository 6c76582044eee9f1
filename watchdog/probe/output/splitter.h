/* Cuts a stream into lines in bounded memory, the same way however the stream was cut into reads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A longer line is matched in pieces of this size, which overlap so that no message falls between two. */
#define SPLITTER_PIECE 4096
#define SPLITTER_OVERLAP 512

struct splitter {
    size_t length;
    char pending[SPLITTER_PIECE + 1]; /* the line that has not ended yet */
};

/* Gets whole lines, each with its newline, or else one piece of a long line. */
typedef void splitter_block_fn(const char *block, size_t length, void *context);

/* Gets a line without its newline, or a piece of one. ENDS_LINE is false for all pieces but the last. */
typedef void splitter_line_fn(const char *line, size_t length, bool ends_line, void *context);

void splitter_feed(struct splitter *splitter, const char *bytes, size_t length, splitter_block_fn *on_block,
                   void *context);

/* Hands over a last line that has no newline. */
void splitter_finish(struct splitter *splitter, splitter_block_fn *on_block, void *context);

/* Hands over the first line of a block, and returns how many bytes it took. */
size_t splitter_take_line(const char *block, size_t length, splitter_line_fn *on_line, void *context);

size_t splitter_count_lines(const char *bytes, size_t length);
