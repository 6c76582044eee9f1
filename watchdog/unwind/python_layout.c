#include "watchdog/unwind/python_layout.h"

#include <glib.h>
#include <string.h>

#include "watchdog/probe/trace/python_copy.h"

#define COOKIE "xdebugpy"
#define FREE_THREADED_AT 16
#define FIRST_TO_PUBLISH 13
#define LARGEST_OFFSET (1 << 20)

/* From offsetof() on each version's own headers. For a version that publishes its offsets, the row says
 * where in that table each of them stands. */
/* clang-format off */
static const struct python_layout layouts[] = {
    /*    interpreters     thread                cframe      frame                    code                       string */
    { 9,  32, { 0,  8}, {  8,  24, 176,   0}, {false, 0}, { 24,  32, 104,   0,  0}, {104, 112,  40, 120,   0}, {48, 72}},
    {10,  32, { 0,  8}, {  8,  24, 176,   0}, {false, 0}, { 24,  32,  96,   0,  0}, {104, 112,  40, 120,   0}, {48, 72}},
    {11,  40, { 0, 16}, {  8,  56, 152, 160}, {true,  8}, { 48,  32,  56,  69, 68}, {112, 120,  72, 136, 184}, {48, 72}},
    {12,  40, { 0, 72}, {  8,  56, 136, 144}, {true,  0}, {  8,   0,  56,  70,  0}, {112, 120,  68, 136, 192}, {40, 56}},
    {13,  40, {64, 72}, {168, 184, 192, 200}, {false, 0}, {232, 240, 248, 264,  0}, {280, 288, 312, 304, 344}, {40, 56}},
    {14,  40, {64, 72}, {192, 208, 216, 224}, {false, 0}, {256, 264, 272, 288,  0}, {320, 328, 352, 344, 384}, {40, 56}},
};
/* clang-format on */

static uint64_t published_at(const unsigned char *published, size_t position)
{
    uint64_t value;
    memcpy(&value, published + position, sizeof value);
    return value;
}

static bool read_published(const unsigned char *published, struct python_layout *l)
{
    uint32_t *offsets[] = {&l->first_interpreter, &l->interpreter.next, &l->interpreter.first_thread,
                           &l->thread.next,       &l->thread.frame,     &l->thread.pthread,
                           &l->thread.tid,        &l->frame.previous,   &l->frame.code,
                           &l->frame.instruction, &l->frame.owner,      &l->code.file,
                           &l->code.name,         &l->code.first_line,  &l->code.line_table,
                           &l->code.bytecode};
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        uint64_t offset = published_at(published, *offsets[i]);
        if (offset > LARGEST_OFFSET)
            return false;
        *offsets[i] = (uint32_t)offset;
    }
    return python_layout_frame_size(l) <= PYTHON_COPY_BYTES;
}

enum python_support python_layout_find(int minor, const unsigned char published[PYTHON_PUBLISHED_BYTES],
                                       struct python_layout *layout)
{
    if (minor < PYTHON_OLDEST || minor > PYTHON_NEWEST)
        return PYTHON_UNKNOWN;
    *layout = layouts[minor - PYTHON_OLDEST];
    if (minor < FIRST_TO_PUBLISH)
        return PYTHON_SUPPORTED;
    if (memcmp(published, COOKIE, strlen(COOKIE)) != 0)
        return PYTHON_UNKNOWN;
    if (published_at(published, FREE_THREADED_AT))
        return PYTHON_FREE_THREADED;
    return read_published(published, layout) ? PYTHON_SUPPORTED : PYTHON_UNKNOWN;
}

uint32_t python_layout_frame_size(const struct python_layout *layout)
{
    uint32_t last_pointer = MAX(MAX(layout->frame.previous, layout->frame.code), layout->frame.instruction);
    return MAX(last_pointer + (uint32_t)sizeof(uint64_t), layout->frame.owner + 1);
}
