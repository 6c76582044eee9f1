#include "watchdog/probe/proc/proctable.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int64_t microseconds(unsigned long long ticks)
{
    return (int64_t)ticks * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
}

#ifdef HAVE_LIBPROC2

#include <libproc2/pids.h>

/* procps_pids_select takes no more. */
#define LARGEST_SELECTION 255

enum column {
    PID,
    PARENT,
    START,
    STATE,
    THREADS,
    NAME,
    STACK,
    TICKS,
    ALL_TICKS,
    MINOR,
    ALL_MINOR,
    MAJOR,
    RSS,
    SIZE
};

static enum pids_item columns[] = {
    [PID] = PIDS_ID_PID,
    [PARENT] = PIDS_ID_PPID,
    [START] = PIDS_TICS_BEGAN,
    [STATE] = PIDS_STATE,
    [THREADS] = PIDS_NLWP,
    [NAME] = PIDS_CMD,
    [STACK] = PIDS_ADDR_STACK_START,
    [TICKS] = PIDS_TICS_ALL,
    [ALL_TICKS] = PIDS_TICS_ALL_C,
    [MINOR] = PIDS_FLT_MIN,
    [ALL_MINOR] = PIDS_FLT_MIN_C,
    [MAJOR] = PIDS_FLT_MAJ,
    [RSS] = PIDS_RSS,
    [SIZE] = PIDS_VSIZE_BYTES,
};

/* PIDS_VAL, which changed its arguments in 4.0.5. */
#define VALUE(stack, column, type) ((stack)->head[column].result.type)

static bool add_rows(GArray *rows, const struct pids_fetch *fetched)
{
    for (int i = 0; fetched && i < fetched->counts->total; i++) {
        const struct pids_stack *stack = fetched->stacks[i];
        struct proctable_row row = {
            .pid = VALUE(stack, PID, s_int),
            .parent = VALUE(stack, PARENT, s_int),
            .start = (int64_t)VALUE(stack, START, ull_int),
            .ended = strchr("ZX", VALUE(stack, STATE, s_ch)) && VALUE(stack, THREADS, s_int) <= 1,
            .stopped = VALUE(stack, STATE, s_ch) == 'T',
            .stack_start = VALUE(stack, STACK, ul_int),
            .cpu_us = microseconds(VALUE(stack, TICKS, ull_int)),
            .children_cpu_us = microseconds(VALUE(stack, ALL_TICKS, ull_int) - VALUE(stack, TICKS, ull_int)),
            .children_faults = (int64_t)(VALUE(stack, ALL_MINOR, ul_int) - VALUE(stack, MINOR, ul_int)),
            .major_faults = (int64_t)VALUE(stack, MAJOR, ul_int),
            .memory = (int64_t)VALUE(stack, RSS, ul_int) * sysconf(_SC_PAGESIZE),
            .address_space = (int64_t)VALUE(stack, SIZE, ul_int),
        };
        g_strlcpy(row.name, VALUE(stack, NAME, str), sizeof row.name);
        g_array_append_val(rows, row);
    }
    return fetched != NULL;
}

static bool read_rows(GArray *rows, const GArray *pids)
{
    static struct pids_info *table;
    if (!table && procps_pids_new(&table, columns, G_N_ELEMENTS(columns)) < 0)
        return false;
    if (!pids)
        return add_rows(rows, procps_pids_reap(table, PIDS_FETCH_TASKS_ONLY));
    for (unsigned first = 0; first < pids->len; first += LARGEST_SELECTION)
        if (!add_rows(rows,
                      procps_pids_select(table, &g_array_index(pids, unsigned, first),
                                         (int)MIN(pids->len - first, LARGEST_SELECTION), PIDS_SELECT_PID)))
            return false;
    return true;
}

#else /* libprocps 3.3 */

#include <proc/readproc.h>

static void add_row(GArray *rows, const proc_t *process)
{
    struct proctable_row row = {
        .pid = process->tid,
        .parent = process->ppid,
        .start = (int64_t)process->start_time,
        .ended = strchr("ZX", process->state) && process->nlwp <= 1,
        .stopped = process->state == 'T',
        .stack_start = process->start_stack,
        .cpu_us = microseconds(process->utime + process->stime),
        .children_cpu_us = microseconds(process->cutime + process->cstime),
        .children_faults = (int64_t)process->cmin_flt,
        .major_faults = (int64_t)process->maj_flt,
        .memory = process->rss * sysconf(_SC_PAGESIZE),
        .address_space = (int64_t)process->vsize,
    };
    g_strlcpy(row.name, process->cmd, sizeof row.name);
    g_array_append_val(rows, row);
}

static bool read_rows(GArray *rows, const GArray *pids)
{
    g_autoptr(GArray) ended_by_zero = g_array_new(TRUE, FALSE, sizeof(pid_t));
    for (unsigned i = 0; pids && i < pids->len; i++)
        if (g_array_index(pids, int, i) > 0)
            g_array_append_val(ended_by_zero, g_array_index(pids, int, i));
    PROCTAB *table = openproc(PROC_FILLSTAT | (pids ? PROC_PID : 0), ended_by_zero->data);
    if (!table)
        return false;
    for (proc_t *process; (process = readproc(table, NULL)); freeproc(process))
        add_row(rows, process);
    closeproc(table);
    return true;
}

#endif

GArray *proctable_read(const GArray *pids)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct proctable_row));
    return (pids && pids->len == 0) || read_rows(rows, pids) ? g_steal_pointer(&rows) : NULL;
}

bool proctable_read_one(int pid, struct proctable_row *row)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_val(pids, pid);
    g_autoptr(GArray) rows = proctable_read(pids);
    if (!rows || rows->len == 0)
        return false;
    *row = g_array_index(rows, struct proctable_row, 0);
    return true;
}

bool proctable_signal(int pid, int64_t start, int signal)
{
    /* A descriptor opened before the check cannot come to mean another process. Linux has them from 5.3. */
    enum {
        PIDFD_SEND_SIGNAL = 424,
        PIDFD_OPEN = 434
    };
    int descriptor = (int)syscall(PIDFD_OPEN, pid, 0);
    struct proctable_row row;
    bool sent =
        proctable_read_one(pid, &row) && row.start == start &&
        (descriptor >= 0 ? syscall(PIDFD_SEND_SIGNAL, descriptor, signal, NULL, 0) : kill(pid, signal)) == 0;
    if (descriptor >= 0)
        close(descriptor);
    return sent;
}
