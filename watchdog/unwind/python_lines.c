#include "watchdog/unwind/python_lines.h"

#include <limits.h>
#include <stdbool.h>

#define INSTRUCTION_BYTES 2

/* Kinds of entry from 3.11 on. Those below KIND_ONE_LINE stay on the line before. */
enum {
    KIND_ONE_LINE = 10,
    KIND_NO_COLUMNS = 13,
    KIND_LONG = 14,
    KIND_NO_LOCATION = 15,
};

static int checked(int64_t line)
{
    return line < 0 || line > INT_MAX ? PYTHON_BAD_TABLE : (int)line;
}

/* Pairs of steps, in the bytecode and in the source, to where the next line begins. */
static int find_in_3_9(const unsigned char *table, size_t size, int64_t line, int64_t position)
{
    for (size_t at = 0; at + 1 < size && (position -= table[at]) >= 0; at += 2)
        line += (signed char)table[at + 1];
    return checked(line);
}

/* Pairs of a range's length, and the step in the source to its line. */
static int find_in_3_10(const unsigned char *table, size_t size, int64_t line, int64_t position)
{
    for (size_t at = 0; at + 1 < size; at += 2) {
        int step = (int)(signed char)table[at + 1];
        line += step == SCHAR_MIN ? 0 : step;
        position -= table[at];
        if (position < 0)
            return step == SCHAR_MIN ? PYTHON_NO_LINE : checked(line);
    }
    return PYTHON_BAD_TABLE;
}

/* Six bits a byte, the lowest first, and bit 6 says that more follow. The sign is the number's lowest bit. */
static int64_t signed_number(const unsigned char *bytes, size_t size)
{
    int64_t number = 0;
    for (size_t i = 0; i < size && i < 6; i++) {
        number |= (int64_t)(bytes[i] & 63) << 6 * i;
        if (!(bytes[i] & 64))
            break;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* Only an entry's first byte has bit 7 set. It holds the kind, and the number of instructions less one. */
static int find_from_3_11(const unsigned char *table, size_t size, int64_t line, int64_t position)
{
    for (size_t at = 0; at < size; at++) {
        if (!(table[at] & 128))
            continue;
        int kind = table[at] >> 3 & 15;
        if (kind == KIND_NO_COLUMNS || kind == KIND_LONG)
            line += signed_number(table + at + 1, size - at - 1);
        else if (kind >= KIND_ONE_LINE && kind != KIND_NO_LOCATION)
            line += kind - KIND_ONE_LINE;
        position -= (int64_t)((table[at] & 7) + 1) * INSTRUCTION_BYTES;
        if (position < 0)
            return kind == KIND_NO_LOCATION ? PYTHON_NO_LINE : checked(line);
    }
    return PYTHON_BAD_TABLE;
}

int python_lines_find(int minor, const unsigned char *table, size_t size, int first_line, int64_t position)
{
    /* The function has not begun to run. */
    if (position < 0)
        return checked(first_line);
    return minor == 9    ? find_in_3_9(table, size, first_line, position)
           : minor == 10 ? find_in_3_10(table, size, first_line, position)
                         : find_from_3_11(table, size, first_line, position);
}
