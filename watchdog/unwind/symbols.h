/* The functions that an ELF file defines and imports, and which of them are MPI's. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct symbol {
    uint64_t address;
    uint64_t size;
    const char *name;
    bool global;
    bool of_mpi;   /* by its name or its neighbours; it tells only in a file that mixes MPI with other code */
    bool reserved; /* named as the C library names its own */
};

struct symbols {
    GArray *functions;     /* of struct symbol, by address, one for each */
    GHashTable *mpi_calls; /* the address of each MPI call that it defines, by its symbol */
    GArray *other_calls;   /* of struct symbol: those that calls.h knows outside MPI */
    GHashTable *slots; /* the MPI call that each slot of its offset table leads to, by the slot's address */
    GPtrArray *needed; /* the libraries that it was linked with */
    bool complete;     /* it is not stripped */
    bool implements_mpi;
};

/* The result points into ELF, and lives as long. */
struct symbols symbols_read(Elf *elf);

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

/* The address of a function or variable that ELF defines for others, or 0. It reads the whole table. */
uint64_t symbols_export(Elf *elf, const char *name);
