/* All that differs between processors about a thread in a ptrace stop. It needs libc alone. On any but
 * x86-64 and aarch64 everything fails, and yawatch watches by counters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MACHINE_BREAKPOINTS 4

/* Registers are numbered as DWARF does. */
#if defined(__aarch64__)
#define MACHINE_REGISTERS 32
#define MACHINE_STACK_POINTER 31
#define MACHINE_CALLEE_SAVED 0x3ff80000U /* x19 to x29 */
#define MACHINE_BREAKPOINT_LENGTH 4
#define MACHINE_UNDOES_INTERRUPTIONS false
#else
#define MACHINE_REGISTERS 17
#define MACHINE_STACK_POINTER 7
#define MACHINE_CALLEE_SAVED 0xf048U /* rbx, rbp, r12 to r15 */
#define MACHINE_BREAKPOINT_LENGTH sizeof(long)
#define MACHINE_UNDOES_INTERRUPTIONS true
#endif

struct machine_state {
    uint64_t program_counter;
    uint64_t registers[MACHINE_REGISTERS];
    uint32_t known; /* a bit for each register */
    long syscall;   /* that it is in, or -1 */
};

bool machine_read(int tid, struct machine_state *state);

/* The arguments of the system call that a thread in STATE is leaving, and its result. On aarch64 the result
 * has overwritten the first argument, which is given as -1. */
long machine_call_result(const struct machine_state *state, uint64_t arguments[6]);

/* A stop makes some system calls fail with EINTR, which no signal of the job's own has caused. This has the
 * kernel start such a call again instead, and returns whether it was one. */
bool machine_undo_interruption(int tid);

/* A COUNT of 0 removes them. */
bool machine_set_breakpoints(int tid, const uint64_t *addresses, size_t count);

/* Whether the stop with this wait STATUS is a breakpoint's, or one is queued behind it. */
bool machine_stopped_at_breakpoint(int tid, int status);
bool machine_breakpoint_is_queued(int tid);
