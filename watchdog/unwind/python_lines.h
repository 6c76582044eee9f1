/* CPython's tables from a position in a function's bytecode to its source line. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PYTHON_NO_LINE 0
#define PYTHON_BAD_TABLE (-1)

/* The line of the instruction POSITION bytes into a function of Python 3.MINOR that begins on FIRST_LINE.
 * PYTHON_NO_LINE for an instruction that the compiler has made up. */
int python_lines_find(int minor, const unsigned char *table, size_t size, int first_line, int64_t position);
