#include "watchdog/unwind/python_lines.h"

#include <stdbool.h>

#include "tests/unit/unit.h"

#define MOST_RANGES 40

static void put(GByteArray *table, int byte)
{
    g_byte_array_append(table, &(guint8){(guint8)byte}, 1);
}

/* 3.9 notes how long the range before was, and 3.10 this one. */
static void encode_pairs(GByteArray *table, int minor, int length_before, int length, int step)
{
    if (minor == 9) {
        put(table, length_before);
        put(table, 0);
    }
    for (; ABS(step) > 127; step -= step > 0 ? 127 : -127) {
        put(table, 0);
        put(table, step > 0 ? 127 : -127);
    }
    put(table, minor == 9 ? 0 : length);
    put(table, step);
}

static void encode_entry(GByteArray *table, GRand *rand, int length, int step)
{
    int kind = step == 0 && g_rand_boolean(rand) ? g_rand_int_range(rand, 0, 10)
               : step >= 0 && step <= 2          ? 10 + step
                                                 : g_rand_int_range(rand, 13, 15);
    put(table, 128 | kind << 3 | (length / 2 - 1));
    int number = step < 0 ? -step * 2 + 1 : step * 2;
    for (bool more = kind >= 13; more; number >>= 6) {
        more = number >= 64;
        put(table, (number & 63) | (more ? 64 : 0));
    }
    for (int columns = kind < 10 ? 1 : kind < 13 ? 2 : kind == 14 ? 3 : 0; columns > 0; columns--)
        put(table, g_rand_int_range(rand, 0, 64));
}

TEST(every_position_of_a_random_function_gets_its_line)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 900; trial++) {
        int minor = 9 + trial % 3;
        int lines[MOST_RANGES * 16];
        int size = 0, line = 100000, length = 0;
        g_autoptr(GByteArray) table = g_byte_array_new();
        for (int ranges = g_rand_int_range(rand, 1, MOST_RANGES); ranges > 0; ranges--) {
            int step =
                g_rand_boolean(rand) ? g_rand_int_range(rand, 0, 3) : g_rand_int_range(rand, -2000, 2000);
            int length_before = length;
            length = 2 * g_rand_int_range(rand, 1, 9);
            if (minor < 11)
                encode_pairs(table, minor, length_before, length, step);
            else
                encode_entry(table, rand, length, step);
            line += step;
            for (int i = 0; i < length; i++)
                lines[size++] = line;
        }
        int wrong = 0;
        for (int position = 0; position < size; position += 2)
            wrong += python_lines_find(minor, table->data, table->len, 100000, position) != lines[position];
        CU_ASSERT_EQUAL(wrong, 0);
        CU_ASSERT(minor == 9 ||
                  python_lines_find(minor, table->data, table->len, 100000, size) == PYTHON_BAD_TABLE);
    }
}

TEST(an_instruction_without_a_line_gets_none)
{
    CU_ASSERT_EQUAL(python_lines_find(10, (const unsigned char[]){2, 1, 2, 128, 2, 1}, 6, 7, 2),
                    PYTHON_NO_LINE);
    CU_ASSERT_EQUAL(python_lines_find(10, (const unsigned char[]){2, 1, 2, 128, 2, 1}, 6, 7, 4), 9);
    CU_ASSERT_EQUAL(python_lines_find(12, (const unsigned char[]){0xf8}, 1, 7, 0), PYTHON_NO_LINE);
}

TEST(random_bytes_give_a_line_or_a_refusal)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    for (int trial = 0; trial < 20000; trial++) {
        size_t size = (size_t)g_rand_int_range(rand, 0, 30);
        g_autofree unsigned char *table = g_malloc(size);
        for (size_t i = 0; i < size; i++)
            table[i] = (unsigned char)g_rand_int(rand);
        int line = python_lines_find(9 + trial % 3, table, size, (int)g_rand_int(rand),
                                     g_rand_int_range(rand, -2, 99));
        CU_ASSERT(line >= PYTHON_BAD_TABLE);
    }
}
