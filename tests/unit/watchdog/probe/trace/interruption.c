#include "watchdog/probe/trace/interruption.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "tests/unit/unit.h"
#include "watchdog/probe/trace/machine.h"
#include "watchdog/probe/trace/transfers.h"

TEST(a_stop_is_harmless_only_where_the_call_goes_on_unchanged)
{
    int pipe_ends[2], sockets[2];
    CU_ASSERT_FATAL(pipe(pipe_ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    enum interruption undone =
        MACHINE_UNDOES_INTERRUPTIONS ? INTERRUPTION_REPEATS : INTERRUPTION_RESTARTS_TIMER;
    const struct {
        struct procfile_syscall call;
        enum interruption expected;
    } cases[] = {
        {{SYS_clock_nanosleep}, INTERRUPTION_RESUMES},
        {{SYS_ppoll}, INTERRUPTION_REPEATS},
        {{SYS_ppoll, {[3] = 0x1000}}, INTERRUPTION_UNKNOWN},
        {{SYS_epoll_pwait, {[3] = UINT32_MAX}}, undone},
        {{SYS_epoll_pwait, {[3] = 5}}, undone},
        {{SYS_epoll_pwait, {[3] = 5, 0x1000}}, INTERRUPTION_RESTARTS_TIMER},
        {{SYS_epoll_pwait, {[3] = 500}}, INTERRUPTION_RESTARTS_TIMER},
        {{SYS_rt_sigtimedwait, {[2] = 0x1000}}, INTERRUPTION_RESTARTS_TIMER},
        {{SYS_read, {pipe_ends[0]}}, INTERRUPTION_REPEATS},
        {{SYS_read, {sockets[0]}}, INTERRUPTION_RESTARTS_TIMER},
        {{SYS_recvfrom, {[3] = MSG_WAITALL}}, INTERRUPTION_CUTS_SHORT},
        {{SYS_writev}, INTERRUPTION_CUTS_SHORT},
        {{SYS_ioctl}, INTERRUPTION_UNKNOWN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CU_ASSERT_EQUAL(interruption_of(getpid(), &cases[i].call), cases[i].expected);
    for (int i = 0; i < 2; i++) {
        close(pipe_ends[i]);
        close(sockets[i]);
    }
}

TEST(only_a_blocking_transfer_counts_as_cut)
{
    int ends[2];
    CU_ASSERT_FATAL(pipe(ends) == 0);
    struct iovec pieces[] = {{NULL, 60}, {NULL, 40}};
    struct procfile_syscall call = {SYS_writev, {ends[1], (uintptr_t)pieces, 2}};
    CU_ASSERT(interruption_has_cut(getpid(), &call, 99));
    CU_ASSERT(!interruption_has_cut(getpid(), &call, 100));
    CU_ASSERT(!interruption_has_cut(getpid(), &call, -4));
    CU_ASSERT(!interruption_has_cut(
        getpid(), &(struct procfile_syscall){SYS_sendto, {ends[1], 0, 100, MSG_DONTWAIT}}, 9));
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    CU_ASSERT(!interruption_has_cut(getpid(), &call, 99));
    close(ends[0]);
    close(ends[1]);
}

TEST(a_thread_seen_in_a_transfer_is_not_stopped_until_it_has_computed)
{
    struct transfers *transfers = transfers_new();
    transfers_note_blocked(transfers, 7, (struct cpu_ticks){10, 10}, 0);
    CU_ASSERT(transfers_forbid_stop(transfers, 7, (struct cpu_ticks){11, 10}, SECOND_US));
    CU_ASSERT(transfers_forbid_stop(transfers, 7, (struct cpu_ticks){13, 200}, SECOND_US));
    CU_ASSERT(!transfers_forbid_stop(transfers, 8, (struct cpu_ticks){0}, SECOND_US));
    CU_ASSERT(!transfers_forbid_stop(transfers, 7, (struct cpu_ticks){40, 200}, SECOND_US));
    transfers_forget_old(transfers, SECOND_US);
    CU_ASSERT(!transfers_knows(transfers, 7));
    transfers_free(transfers);
}

TEST(a_day_of_transfers_is_cut_about_once_an_hour)
{
    struct transfers *transfers = transfers_new();
    int cuts = 0;
    for (int64_t now_us = 0; now_us < 86400 * SECOND_US; now_us += SECOND_US) {
        transfers_forget_old(transfers, now_us);
        if (!transfers_forbid_stop(transfers, 7, (struct cpu_ticks){now_us, 0}, now_us)) {
            transfers_note_cut(transfers, 7, now_us);
            cuts++;
        }
    }
    CU_ASSERT_EQUAL(cuts, 30);
    transfers_free(transfers);
}
