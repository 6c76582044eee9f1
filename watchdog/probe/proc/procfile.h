/* The files of /proc that the process table library lacks, or turns into zeroes when they are unreadable. */
#pragma once

#include "watchdog/evidence/sample.h"

struct procfile_syscall {
    long number; /* -1 when blocked outside any call */
    uint64_t arguments[6];
    uint64_t stack_pointer;
    uint64_t program_counter;
};

enum procfile_activity {
    PROCFILE_UNREADABLE,
    PROCFILE_RUNNING,
    PROCFILE_BLOCKED,
};

struct procfile_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    bool executable;
    const char *path; /* empty when anonymous */
};

struct procfile_signals {
    uint64_t blocked;
    uint64_t ignored;
    uint64_t caught;
};

typedef void procfile_mapping_fn(const struct procfile_mapping *mapping, void *context);
typedef void procfile_descriptor_fn(int fd, const char *target, void *context);

/* Reads /proc/FORMAT as a string. Returns false, with errno set, when it cannot. */
bool procfile_read(char *buffer, size_t size, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Adds the numbers in the text of /proc/FORMAT that follow PREFIX, or all for "", to NUMBERS, of int. */
bool procfile_numbers(GArray *numbers, const char *prefix, const char *format, ...) G_GNUC_PRINTF(3, 4);

void procfile_threads(int pid, GArray *tids);

/* Fills in THREAD's state, times and name. It goes by the tid. */
bool procfile_thread(int pid, struct thread_sample *thread);

/* Fills in what PROCESS has read, written and dirtied. */
bool procfile_io(struct process_sample *process);
bool procfile_thread_io(int pid, struct thread_sample *thread);
bool procfile_ignores_interrupts(int pid); /* both SIGINT and SIGQUIT */
int procfile_tracer(int pid, int tid);
int procfile_inner_tid(int tid); /* in its own namespace of pids, as in a container */
int64_t procfile_sleeps(int pid, int tid);
enum procfile_activity procfile_syscall(int pid, int tid, struct procfile_syscall *call);

/* All are empty for a thread that has gone. */
struct procfile_signals procfile_signals(int tid);

static inline bool procfile_has_signal(uint64_t set, int signal)
{
    return set >> (signal - 1) & 1;
}

/* What descriptor FD is open on, or NULL. It never touches the file itself. The caller frees it. */
char *procfile_descriptor(int pid, int fd);
bool procfile_appends(int pid, int fd);

/* Returns how much of it could be read. */
size_t procfile_memory(int pid, uint64_t address, void *buffer, size_t size);

/* Returns false, with errno set, when they cannot be listed. */
bool procfile_each_descriptor(int pid, procfile_descriptor_fn *visit, void *context);
void procfile_each_mapping(int pid, procfile_mapping_fn *visit, void *context);

/* The words of "cmdline" or "environ", or NULL when it is unreadable. The caller frees them. */
char **procfile_words(int pid, const char *name);

/* The executable's base name, or NULL. The caller frees it. */
char *procfile_program(int pid);
