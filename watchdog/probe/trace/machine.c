#include "watchdog/probe/trace/machine.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#if defined(__x86_64__) || defined(__aarch64__)
static bool transfer(enum __ptrace_request request, int tid, long set, void *data, size_t size)
{
    struct iovec buffer = {data, size};
    return ptrace(request, tid, set, &buffer) == 0 && buffer.iov_len == size;
}
#endif

#if defined(__x86_64__)

bool machine_read(int tid, struct machine_state *state)
{
    struct user_regs_struct r;
    if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &r, sizeof r))
        return false;
    *state =
        (struct machine_state){.program_counter = r.rip,
                               .registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                             r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
                               .known = (1U << MACHINE_REGISTERS) - 1,
                               .syscall = (long)r.orig_rax};
    return true;
}

long machine_call_result(const struct machine_state *state, uint64_t arguments[6])
{
    static const size_t rdi_rsi_rdx_r10_r8_r9[] = {5, 4, 1, 10, 8, 9};
    for (size_t i = 0; i < 6; i++)
        arguments[i] = state->registers[rdi_rsi_rdx_r10_r8_r9[i]];
    return (long)state->registers[0];
}

bool machine_undo_interruption(int tid)
{
    /* The kernel's own code for "restart, unless a signal handler runs", and calls that older headers lack.
     */
    enum {
        ERESTARTNOHAND = 514,
        IO_URING_ENTER = 426,
        EPOLL_PWAIT2 = 441
    };
    static const long repeatable[] = {
        SYS_epoll_wait, SYS_epoll_pwait, EPOLL_PWAIT2,     SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_read,        SYS_readv,        SYS_recvfrom,        SYS_recvmsg,
        SYS_recvmmsg,   SYS_accept,      SYS_accept4,      SYS_write,           SYS_writev,
        SYS_sendto,     SYS_sendmsg,     SYS_io_getevents, SYS_connect,         SYS_sendmmsg,
        SYS_sendfile,   SYS_splice,      SYS_preadv2,      SYS_pwritev2,        IO_URING_ENTER};
    struct machine_state state;
    if (!machine_read(tid, &state) || (long)state.registers[0] != -EINTR)
        return false;
    for (size_t i = 0; i < sizeof repeatable / sizeof *repeatable; i++)
        if (state.syscall == repeatable[i])
            return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), -(long)ERESTARTNOHAND) == 0;
    return false;
}

static bool set_debug_register(int tid, size_t number, uint64_t value)
{
    return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, u_debugreg) + number * sizeof(long), value) ==
           0;
}

bool machine_set_breakpoints(int tid, const uint64_t *addresses, size_t count)
{
    enum {
        CONTROL = 7
    };
    uint64_t enabled = 0;
    for (size_t i = 0; i < count; i++) {
        if (!set_debug_register(tid, i, addresses[i]))
            return false;
        enabled |= UINT64_C(1) << 2 * i;
    }
    return set_debug_register(tid, CONTROL, enabled);
}

#elif defined(__aarch64__)

bool machine_read(int tid, struct machine_state *state)
{
    struct user_regs_struct registers;
    int syscall;
    if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &registers, sizeof registers))
        return false;
    *state = (struct machine_state){.program_counter = registers.pc, .known = UINT32_MAX, .syscall = -1};
    memcpy(state->registers, registers.regs, sizeof registers.regs);
    state->registers[MACHINE_STACK_POINTER] = registers.sp;
    if (transfer(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &syscall, sizeof syscall))
        state->syscall = syscall;
    return true;
}

long machine_call_result(const struct machine_state *state, uint64_t arguments[6])
{
    memcpy(arguments, state->registers, 6 * sizeof *arguments);
    arguments[0] = UINT64_MAX;
    return (long)state->registers[0];
}

/* The call's first argument is already overwritten, so it cannot be repeated. */
bool machine_undo_interruption(int tid)
{
    (void)tid;
    return false;
}

bool machine_set_breakpoints(int tid, const uint64_t *addresses, size_t count)
{
    enum {
        FOUR_BYTES_IN_USER_MODE = 0xf << 5 | 2 << 1
    };
    struct {
        uint64_t info;
        struct {
            uint64_t address;
            uint64_t control;
        } slots[MACHINE_BREAKPOINTS];
    } debug = {0};
    for (size_t i = 0; i < MACHINE_BREAKPOINTS; i++) {
        debug.slots[i].address = i < count ? addresses[i] : 0;
        debug.slots[i].control = FOUR_BYTES_IN_USER_MODE | (i < count);
    }
    return transfer(PTRACE_SETREGSET, tid, NT_ARM_HW_BREAK, &debug, sizeof debug);
}

#else

bool machine_read(int tid, struct machine_state *state)
{
    (void)tid, (void)state;
    return false;
}

long machine_call_result(const struct machine_state *state, uint64_t arguments[6])
{
    (void)state;
    memset(arguments, 0, 6 * sizeof *arguments);
    return 0;
}

bool machine_undo_interruption(int tid)
{
    (void)tid;
    return false;
}

bool machine_set_breakpoints(int tid, const uint64_t *addresses, size_t count)
{
    (void)tid, (void)addresses, (void)count;
    return false;
}

#endif

static bool is_breakpoint(const siginfo_t *signal)
{
    enum {
        HARDWARE_BREAKPOINT = 4
    };
    return signal->si_signo == SIGTRAP && signal->si_code == HARDWARE_BREAKPOINT;
}

bool machine_stopped_at_breakpoint(int tid, int status)
{
    siginfo_t signal;
    return status >> 8 == SIGTRAP && ptrace(PTRACE_GETSIGINFO, tid, 0, &signal) == 0 &&
           is_breakpoint(&signal);
}

bool machine_breakpoint_is_queued(int tid)
{
    siginfo_t signal;
    for (struct __ptrace_peeksiginfo_args next = {.nr = 1};
         ptrace(PTRACE_PEEKSIGINFO, tid, &next, &signal) == 1; next.off++)
        if (is_breakpoint(&signal))
            return true;
    return false;
}
