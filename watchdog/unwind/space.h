/* Which module a process has at which address. */
#pragma once

#include "watchdog/unwind/module.h"

struct spaces;
struct space;

struct location {
    struct module *module; /* NULL for code that was generated at run time */
    uint64_t address;      /* in the module */
};

struct spaces *spaces_new(void);

/* A new IMAGE means that the process's mappings may have changed. It is valid until the next call. */
struct space *spaces_get(struct spaces *spaces, int pid, uint64_t image);

/* Returns false when no code is mapped at ADDRESS. */
bool space_locate(struct space *space, uint64_t address, struct location *location);

/* Where the program, or else its libpython, has the function or variable NAME; or 0. */
uint64_t space_python_symbol(struct space *space, const char *name);

/* The name of an interpreter of Python other than CPython that is mapped, or NULL. */
const char *space_other_python(const struct space *space);

/* Finds up to MOST addresses of the MPI calls that the program uses and that would show progress, or of its
 * POLLS. */
size_t space_entry_points(struct space *space, bool polls, uint64_t *addresses, size_t most);
