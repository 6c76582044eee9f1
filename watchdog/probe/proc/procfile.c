#include "watchdog/probe/proc/procfile.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define LONGEST_PATH 96

G_GNUC_PRINTF(1, 0) static int open_formatted(const char *format, va_list arguments)
{
    char path[LONGEST_PATH] = "/proc/";
    g_vsnprintf(path + strlen(path), sizeof path - strlen(path), format, arguments);
    return open(path, O_RDONLY | O_CLOEXEC);
}

G_GNUC_PRINTF(1, 2) static int open_proc(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int fd = open_formatted(format, arguments);
    va_end(arguments);
    return fd;
}

bool procfile_read(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int fd = open_formatted(format, arguments);
    va_end(arguments);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, buffer, size - 1);
    close(fd);
    buffer[MAX(length, 0)] = '\0';
    return length >= 0;
}

bool procfile_numbers(GArray *numbers, const char *prefix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int fd = open_formatted(format, arguments);
    va_end(arguments);
    if (fd < 0)
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    char buffer[4096];
    for (ssize_t length; (length = read(fd, buffer, sizeof buffer)) > 0;)
        g_string_append_len(text, buffer, length);
    close(fd);
    for (char *at = text->str, *end; (at = strstr(at, prefix)); at = end) {
        int number = (int)strtol(at + strlen(prefix), &end, 10);
        if (end == at + strlen(prefix))
            break;
        g_array_append_val(numbers, number);
    }
    return true;
}

static DIR *open_folder(int pid, const char *name)
{
    int fd = open_proc("%d/%s", pid, name);
    return fd < 0 ? NULL : fdopendir(fd);
}

void procfile_threads(int pid, GArray *tids)
{
    DIR *folder = open_folder(pid, "task");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int tid = (int)strtol(entry->d_name, NULL, 10);
        if (tid > 0)
            g_array_append_val(tids, tid);
    }
    closedir(folder);
}

bool procfile_thread(int pid, struct thread_sample *thread)
{
    int tid = thread->tid;
    char text[512];
    const char *fields =
        procfile_read(text, sizeof text, "%d/task/%d/stat", pid, tid) ? strrchr(text, ')') : NULL;
    char letter;
    long long user, system, run_ns, queue_ns, turns;
    if (!fields || sscanf(fields, ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lld %lld", &letter, &user,
                          &system) != 3)
        return false;
    thread->state = (unsigned char)letter;
    const char *name = strchr(text, '(') + 1;
    g_strlcpy(thread->name, name, MIN((size_t)(fields - name) + 1, sizeof thread->name));
    bool exact = procfile_read(text, sizeof text, "%d/task/%d/schedstat", pid, tid) &&
                 sscanf(text, "%lld %lld %lld", &run_ns, &queue_ns, &turns) == 3 && run_ns > 0;
    thread->turns = exact ? turns : 0;
    thread->run_us = exact ? run_ns / 1000 : (user + system) * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
    thread->queue_us = exact ? queue_ns / 1000 : 0;
    return true;
}

static long field_of(const char *text, const char *name, int base)
{
    const char *field = strstr(text, name);
    return field ? strtol(field + strlen(name), NULL, base) : 0;
}

static bool parse_io(const char *text, int64_t *read, int64_t *written)
{
    return sscanf(text, "rchar: %" G_GINT64_FORMAT " wchar: %" G_GINT64_FORMAT, read, written) == 2;
}

bool procfile_io(struct process_sample *process)
{
    char text[256];
    if (!procfile_read(text, sizeof text, "%d/io", process->pid))
        return false;
    process->dirtied = field_of(text, "\nwrite_bytes:", 10);
    return parse_io(text, &process->read, &process->written);
}

bool procfile_thread_io(int pid, struct thread_sample *thread)
{
    char text[256];
    return procfile_read(text, sizeof text, "%d/task/%d/io", pid, thread->tid) &&
           parse_io(text, &thread->read, &thread->written);
}

int procfile_tracer(int pid, int tid)
{
    char text[512];
    return procfile_read(text, sizeof text, "%d/task/%d/status", pid, tid)
               ? (int)field_of(text, "\nTracerPid:", 10)
               : 0;
}

int procfile_inner_tid(int tid)
{
    /* The line comes after the list of groups, and has an id for each namespace from ours inwards. */
    char text[16 * 1024];
    char *line = procfile_read(text, sizeof text, "%d/status", tid) ? strstr(text, "\nNSpid:\t") : NULL;
    if (!line)
        return tid;
    line[1 + strcspn(line + 1, "\n")] = '\0';
    return (int)strtol(strrchr(line, '\t'), NULL, 10);
}

static uint64_t signal_set_of(const char *text, const char *name)
{
    const char *field = strstr(text, name);
    return field ? strtoull(field + strlen(name), NULL, 16) : 0;
}

struct procfile_signals procfile_signals(int tid)
{
    /* The lines come after the list of groups. */
    char text[16 * 1024];
    if (!procfile_read(text, sizeof text, "%d/task/%d/status", tid, tid))
        return (struct procfile_signals){0};
    return (struct procfile_signals){signal_set_of(text, "\nSigBlk:"), signal_set_of(text, "\nSigIgn:"),
                                     signal_set_of(text, "\nSigCgt:")};
}

bool procfile_ignores_interrupts(int pid)
{
    uint64_t ignored = procfile_signals(pid).ignored;
    return procfile_has_signal(ignored, SIGINT) && procfile_has_signal(ignored, SIGQUIT);
}

int64_t procfile_sleeps(int pid, int tid)
{
    /* The line is near the end, after masks that grow with the machine. */
    char text[16 * 1024];
    return procfile_read(text, sizeof text, "%d/task/%d/status", pid, tid)
               ? field_of(text, "\nvoluntary_ctxt_switches:", 10)
               : 0;
}

enum procfile_activity procfile_syscall(int pid, int tid, struct procfile_syscall *call)
{
    char text[256];
    if (!procfile_read(text, sizeof text, "%d/task/%d/syscall", pid, tid) || !*text)
        return PROCFILE_UNREADABLE;
    if (g_str_has_prefix(text, "running"))
        return PROCFILE_RUNNING;
    char *at = text;
    *call = (struct procfile_syscall){.number = strtol(text, &at, 10)};
    for (size_t i = 0; call->number >= 0 && i < G_N_ELEMENTS(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->stack_pointer = strtoull(at, &at, 16);
    call->program_counter = strtoull(at, &at, 16);
    return PROCFILE_BLOCKED;
}

char *procfile_descriptor(int pid, int fd)
{
    char path[LONGEST_PATH];
    g_snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    return length > 0 ? g_strndup(target, (size_t)length) : NULL;
}

bool procfile_appends(int pid, int fd)
{
    char text[256];
    return !procfile_read(text, sizeof text, "%d/fdinfo/%d", pid, fd) ||
           (field_of(text, "flags:", 8) & O_APPEND);
}

bool procfile_each_descriptor(int pid, procfile_descriptor_fn *visit, void *context)
{
    DIR *folder = open_folder(pid, "fd");
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1);
        if (length > 0) {
            target[length] = '\0';
            visit((int)strtol(entry->d_name, NULL, 10), target, context);
        }
    }
    closedir(folder);
    return true;
}

size_t procfile_memory(int pid, uint64_t address, void *buffer, size_t size)
{
    ssize_t length = process_vm_readv(pid, &(struct iovec){buffer, size}, 1,
                                      &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0);
    return (size_t)MAX(length, 0);
}

void procfile_each_mapping(int pid, procfile_mapping_fn *visit, void *context)
{
    int fd = open_proc("%d/maps", pid);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file)
        return;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        /* START-END MODES OFFSET DEVICE INODE PATH. With sscanf, this took a sixth of a first diagnosis. */
        char *at = line;
        line[strcspn(line, "\n")] = '\0';
        struct procfile_mapping mapping = {.start = strtoull(at, &at, 16)};
        mapping.end = strtoull(at + (*at == '-'), &at, 16);
        if (strnlen(at, sizeof " rwxp") < sizeof " rwxp")
            continue;
        mapping.executable = at[3] == 'x';
        mapping.offset = strtoull(at + strlen(" rwxp"), &at, 16);
        at += strspn(at, " ");
        mapping.inode = strtoull(at + strcspn(at, " "), &at, 10);
        mapping.path = at + strspn(at, " ");
        visit(&mapping, context);
    }
    free(line);
    fclose(file);
}

char **procfile_words(int pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autofree char *text = NULL;
    gsize length;
    if (!g_file_get_contents(path, &text, &length, NULL))
        return NULL;
    GPtrArray *words = g_ptr_array_new();
    for (const char *at = text; at < text + length; at += strlen(at) + 1)
        g_ptr_array_add(words, g_strdup(at));
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

char *procfile_program(int pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *path = g_file_read_link(link, NULL);
    if (path && g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path ? g_path_get_basename(path) : NULL;
}
