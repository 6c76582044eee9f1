#include "watchdog/unwind/python_frames.h"

#include <string.h>

#include "watchdog/unwind/python_lines.h"

/* These are the same in every version that we read. */
#define OBJECT_TYPE 8
#define OBJECT_SIZE 16
#define BYTES_DATA 32
#define STRING_STATE 32
#define OWNED_BY_GENERATOR 1
#define FIRST_OWNER_OF_ENTRY_MARKS 3
#define FIRST_TRACEABLE_BEFORE_BYTECODE 16
#define INSTRUCTION_BYTES 2
#define POINTER_TAGS 7

/* Enough for a function of 100,000 lines. */
#define LARGEST_LINE_TABLE (4 << 20)
#define LONGEST_STRING (1 << 20)

enum outcome {
    FRAME_DAMAGED,
    FRAME_READ,
    FRAME_HIDDEN,     /* the interpreter's own, or not yet set up; its tracebacks leave these out too */
    FRAME_ENTRY_MARK, /* from 3.12 on, it stands where native code has called Python */
};

static uint64_t field(const unsigned char *bytes, size_t offset, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes + offset, size);
    return value;
}

/* Python keeps a byte of a file name that is not UTF-8 as a lone surrogate. */
static void append_character(GString *text, gunichar character)
{
    if (character >= 0xdc80 && character <= 0xdcff)
        g_string_append_c(text, (char)(character & 0xff));
    else
        g_string_append_unichar(text, character && g_unichar_validate(character) ? character : '?');
}

/* Of a long one it keeps the end, where a path has the file's name. */
static bool read_string(const struct python_process *python, uint64_t string, char *buffer, size_t size)
{
    unsigned char head[STRING_STATE + 1];
    if (!python_process_read(python, string, head, sizeof head))
        return false;
    uint64_t length = field(head, OBJECT_SIZE, sizeof length);
    size_t width = head[STRING_STATE] >> 2 & 7;
    bool is_compact = head[STRING_STATE] >> 5 & 1;
    bool is_ascii = head[STRING_STATE] >> 6 & 1;
    if (!is_compact || length > LONGEST_STRING || (width != 1 && width != 2 && width != 4))
        return false;
    size_t kept = MIN(length, size);
    g_autofree unsigned char *units = g_malloc(kept * width + 1);
    uint64_t data = string + (is_ascii ? python->layout.string.ascii : python->layout.string.wide);
    if (!python_process_read(python, data + (length - kept) * width, units, kept * width))
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < kept; i++)
        append_character(text, (gunichar)field(units, i * width, width));
    g_strlcpy(buffer, text->str + (text->len - MIN(text->len, size - 1)), size);
    return true;
}

static int read_line(const struct python_process *python, uint64_t code, int64_t position)
{
    const struct python_layout *layout = &python->layout;
    uint64_t table = python_process_pointer(python, code + layout->code.line_table);
    unsigned char head[BYTES_DATA];
    int32_t first_line;
    if (!python_process_read(python, code + layout->code.first_line, &first_line, sizeof first_line) ||
        !python_process_read(python, table, head, sizeof head))
        return PYTHON_BAD_TABLE;
    size_t size = field(head, OBJECT_SIZE, sizeof size);
    if (field(head, OBJECT_TYPE, sizeof(uint64_t)) != python->bytes_type || size > LARGEST_LINE_TABLE)
        return PYTHON_BAD_TABLE;
    g_autofree unsigned char *bytes = g_malloc(size + 1);
    return python_process_read(python, table + BYTES_DATA, bytes, size)
               ? python_lines_find(layout->minor, bytes, size, first_line, position)
               : PYTHON_BAD_TABLE;
}

/* 3.9 counts bytes, 3.10 instructions, and later versions point into the function. */
static enum outcome read_position(const struct python_process *python, const unsigned char *bytes,
                                  struct python_frame *frame)
{
    const struct python_layout *layout = &python->layout;
    if (!layout->code.bytecode) {
        int32_t last = (int32_t)field(bytes, layout->frame.instruction, sizeof last);
        frame->position = layout->minor == 9 ? last : (int64_t)last * INSTRUCTION_BYTES;
        return last >= -1 ? FRAME_READ : FRAME_DAMAGED;
    }
    uint64_t bytecode = frame->code + layout->code.bytecode;
    frame->position = (int64_t)(field(bytes, layout->frame.instruction, sizeof bytecode) - bytecode);
    int32_t first;
    if (frame->position < -INSTRUCTION_BYTES ||
        !python_process_read(python, bytecode - FIRST_TRACEABLE_BEFORE_BYTECODE, &first, sizeof first))
        return FRAME_DAMAGED;
    bool has_begun = bytes[layout->frame.owner] == OWNED_BY_GENERATOR ||
                     frame->position >= (int64_t)first * INSTRUCTION_BYTES;
    return has_begun ? FRAME_READ : FRAME_HIDDEN;
}

static enum outcome read_frame(const struct python_process *python, const unsigned char *bytes, bool names,
                               struct python_frame *frame)
{
    const struct python_layout *layout = &python->layout;
    if (layout->frame.owner && bytes[layout->frame.owner] >= FIRST_OWNER_OF_ENTRY_MARKS)
        return layout->frame.is_entry ? FRAME_DAMAGED : FRAME_ENTRY_MARK;
    *frame = (struct python_frame){
        .description.is_python = true,
        .code = field(bytes, layout->frame.code, sizeof frame->code) & ~(uint64_t)POINTER_TAGS,
        .is_entry = layout->frame.is_entry ? bytes[layout->frame.is_entry] : !layout->frame.owner};
    if (python_process_pointer(python, frame->code + OBJECT_TYPE) != python->code_type)
        return FRAME_DAMAGED;
    enum outcome outcome = read_position(python, bytes, frame);
    if (outcome != FRAME_READ)
        return outcome;
    struct frame_description *description = &frame->description;
    description->line = read_line(python, frame->code, frame->position);
    g_snprintf(description->module, sizeof description->module, "python3.%d", layout->minor);
    bool is_whole =
        description->line != PYTHON_BAD_TABLE &&
        (!names || (read_string(python, python_process_pointer(python, frame->code + layout->code.name),
                                description->function, sizeof description->function) &&
                    read_string(python, python_process_pointer(python, frame->code + layout->code.file),
                                description->file, sizeof description->file)));
    return is_whole ? FRAME_READ : FRAME_DAMAGED;
}

bool python_frames_read(const struct python_process *python, const struct python_copy *copy, bool names,
                        struct python_stack *stack)
{
    bool is_whole = !copy->is_torn;
    stack->count = 0;
    for (size_t i = 0; is_whole && i < MIN(copy->count, PYTHON_COPY_FRAMES); i++) {
        enum outcome outcome = read_frame(python, copy->frames[i].bytes, names, &stack->frames[stack->count]);
        if (outcome == FRAME_ENTRY_MARK && stack->count > 0)
            stack->frames[stack->count - 1].is_entry = true;
        stack->count += outcome == FRAME_READ;
        is_whole = outcome != FRAME_DAMAGED;
    }
    stack->count = is_whole ? stack->count : 0;
    return is_whole;
}
