#include "watchdog/probe/output/tail.h"

#include <string.h>

#include "src/base/text.h"

static void add_line(struct tail *tail, const char *line, size_t length)
{
    while (length > 0 && line[length - 1] == '\r')
        length--;
    /* Of a progress bar, a terminal shows the last state. */
    const char *overwrite = memrchr(line, '\r', length);
    size_t hidden = overwrite ? (size_t)(overwrite + 1 - line) : 0;
    size_t slot = tail->count++ % TAIL_LINES;
    tail->lengths[slot] = MIN(length - hidden, TAIL_WIDTH);
    memcpy(tail->lines[slot], line + hidden, tail->lengths[slot]);
}

void tail_add(struct tail *tail, const char *block, size_t length)
{
    if (length == 0)
        return;
    const char *ends[TAIL_LINES + 1] = {block + length - (block[length - 1] == '\n')};
    size_t count = 0;
    while (count < TAIL_LINES && ends[count]) {
        ends[count + 1] = memrchr(block, '\n', (size_t)(ends[count] - block));
        count++;
    }
    for (; count > 0; count--) {
        const char *start = ends[count] ? ends[count] + 1 : block;
        add_line(tail, start, (size_t)(ends[count - 1] - start));
    }
}

json_t *tail_to_json(const struct tail *tail)
{
    json_t *list = json_array();
    for (size_t i = tail->count - MIN(tail->count, TAIL_LINES); i < tail->count; i++) {
        g_autofree char *line =
            text_printable(tail->lines[i % TAIL_LINES], (gssize)tail->lengths[i % TAIL_LINES]);
        json_array_append_new(list, json_string(line));
    }
    return list;
}
