#include "watchdog/probe/proc/proctable.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/unit/unit.h"

static int start_stopped_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_NAME, "a) R (b");
        while (clock() < CLOCKS_PER_SEC / 10)
            continue;
        raise(SIGSTOP);
        _exit(0);
    }
    waitpid(child, NULL, WUNTRACED);
    return child;
}

TEST(a_row_follows_a_process_through_its_life)
{
    struct proctable_row row, before, after;
    int child = start_stopped_child();
    CU_ASSERT(proctable_read_one(child, &row));
    ASSERT_TEXT(row.name, "a) R (b");
    CU_ASSERT(row.pid == child && row.parent == getpid() && row.stopped && !row.ended);
    CU_ASSERT(row.cpu_us >= 50000 && row.children_cpu_us == 0 && row.stack_start != 0);
    CU_ASSERT(row.memory > 0 && row.address_space > row.memory);
    CU_ASSERT(!proctable_signal(child, row.start + 1, SIGKILL));
    CU_ASSERT_FATAL(proctable_signal(child, row.start, SIGKILL));
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    CU_ASSERT(proctable_read_one(child, &row) && row.ended);
    CU_ASSERT(proctable_read_one(getpid(), &before));
    waitpid(child, NULL, 0);
    CU_ASSERT(!proctable_read_one(child, &row));
    CU_ASSERT(proctable_read_one(getpid(), &after));
    CU_ASSERT(after.children_cpu_us > before.children_cpu_us &&
              after.children_faults > before.children_faults);
}

TEST(a_long_selection_passes_over_pids_that_do_not_exist)
{
    enum {
        PAST_EVERY_PID = 5000000
    };
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; i < 600; i++)
        g_array_append_val(pids, (int){i == 0 ? 1 : i == 599 ? getpid() : PAST_EVERY_PID + i});
    g_autoptr(GArray) rows = proctable_read(pids);
    CU_ASSERT(rows->len == 2 && g_array_index(rows, struct proctable_row, 1).pid == getpid());
    g_autoptr(GArray) all = proctable_read(NULL);
    int own_rows = 0;
    for (unsigned i = 0; i < all->len; i++)
        own_rows += g_array_index(all, struct proctable_row, i).pid == getpid();
    CU_ASSERT_EQUAL(own_rows, 1);
}
