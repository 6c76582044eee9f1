/* The MPI that the program has loaded: its functions, and the constants in which the two families differ. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "watchdog/recorder/notes.h"

#define ABI_ARGUMENTS 12
#define ABI_LARGEST_STATUS 24
#define ABI_ANY_TAG (-1)

typedef uintptr_t word;
/* Arguments that a function does not have do it no harm. */
typedef int abi_function(word, word, word, word, word, word, word, word, word, word, word, word);

struct abi {
    size_t handle_size;
    word handle_mask;
    word world, self, null_communicator, null_request;
    word finished_send; /* the request of a send that was complete at once */
    int any_source, no_process;
    word no_status;
    size_t status_size, source_in_status; /* the tag follows the source */
};

extern struct abi abi;

/* What the program would have called without us, or NULL. */
abi_function *abi_find(const char *name);

/* Fills in abi, once MPI has been started. */
enum notes_state abi_identify(void);

static inline int abi_call(abi_function *function, const word *a)
{
    return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

/* Calls one of MPI's functions that involve no other rank. Returns whether it has succeeded. */
#define ABI_ASK(name, ...) abi_ask(name, (const word[ABI_ARGUMENTS]){__VA_ARGS__})
bool abi_ask(const char *name, const word *arguments);

static inline word abi_handle_at(word array, size_t index)
{
    return abi.handle_size == sizeof(word) ? ((const word *)array)[index] : ((const uint32_t *)array)[index];
}
