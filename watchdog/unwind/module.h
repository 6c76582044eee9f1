/* One executable or library. It is read once however many ranks map it, and kept until the unwinder ends. */
#pragma once

#include <elfutils/libdwfl.h>

#include "watchdog/unwind/symbols.h"

enum code {
    CODE_PROGRAM,
    CODE_LIBRARY, /* the program's or MPI's, depending on who called it */
    CODE_SYSTEM,
    CODE_OPENMP,
    CODE_TRANSPORT,
    CODE_MPI,
};

struct module {
    char *path;
    const char *name;
    int fd;
    Elf *elf; /* NULL when it cannot be read */
    Dwarf_CFI *unwind_table;
    struct symbols symbols;
    enum code code;
    bool is_python;      /* the interpreter and nothing else */
    GHashTable *exports; /* the addresses that module_export has looked up */

    /* Loaded by describe.c for a diagnosis. */
    Dwfl_Module *debug;
    GHashTable *descriptions;
};

/* FD is -1 for a file that cannot be opened, and for "[vdso]". */
struct module *module_new(const char *path, int fd, bool is_program);

/* From a position in the file to the address that its symbols use, and back. */
uint64_t module_address(const struct module *module, uint64_t file_offset);
uint64_t module_file_offset(const struct module *module, uint64_t address);

/* The address, as its symbols count, of the first byte of an executable mapping from FILE_OFFSET. */
uint64_t module_mapped_address(const struct module *module, uint64_t file_offset);

/* Whose code is at ADDRESS. It differs from the module's where MPI was linked in statically. */
enum code module_code_at(const struct module *module, uint64_t address);

/* The symbol that the call before RETURN_ADDRESS names, or NULL. It finds MPI calls that left no frame. */
const char *module_callee(const struct module *module, uint64_t return_address);

/* The address of a function or variable that it defines for others, or 0. NAME must be a constant. */
uint64_t module_export(struct module *module, const char *name);

bool module_needs(const struct module *module, const struct module *library);
