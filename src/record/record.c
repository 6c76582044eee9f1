#include "src/record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/disk.h"
#include "src/base/error.h"
#include "src/record/exit_note.h"

#define LOCK_FILE "lock"
#define EVENTS_FILE "events"
#define STATUS_FILE "status.json"
#define CANCEL_FILE "cancel"
#define MOST_WAITING_EVENTS 10000

struct record {
    char *folder;
    char *opened; /* a path that leads to the folder wherever that is moved */
    int folder_fd;
    int exit_note;
    int lock;
    int events;
    ino_t inode;                 /* of the events */
    struct worker *worker;       /* or NULL */
    _Atomic(char *) next_status; /* that the worker has yet to write; a newer one takes its place */
    atomic_bool checks_cancel;   /* a check is waiting for the worker */
    atomic_bool cancelled;
};

struct event_line {
    struct record *record;
    char *text;
};

static int open_in(const char *folder, const char *name, int flags)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return open(path, flags | O_CLOEXEC, 0600);
}

static bool claim(struct record *record, GError **error)
{
    struct flock whole = {.l_type = F_WRLCK};
    record->lock = open_in(record->opened, LOCK_FILE, O_WRONLY | O_CREAT);
    if (record->lock < 0)
        return error_from_errno(error, "cannot write in %s", record->folder);
    if (fcntl(record->lock, F_SETLK, &whole) != 0)
        return error_from_errno(error, "%s: cannot take the lock; is another supervisor running",
                                record->folder);
    record->events = open_in(record->opened, EVENTS_FILE, O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
    if (record->events < 0 && errno == EEXIST)
        return error_set(error, "%s already holds an attempt", record->folder);
    struct stat log;
    if (record->events < 0 || fstat(record->events, &log) != 0)
        return error_from_errno(error, "cannot write in %s", record->folder);
    record->inode = log.st_ino;
    record->exit_note = exit_note_create(record->opened);
    return true;
}

/* Whether the log at FOLDER is a copy of the one that has INODE. */
static bool holds_copy(const char *folder, ino_t inode)
{
    g_autofree char *path = g_build_filename(folder, EVENTS_FILE, NULL);
    struct stat log;
    return stat(path, &log) == 0 && log.st_ino != inode;
}

struct record *record_create(const char *folder, json_t *start, GError **error)
{
    struct record *record = g_new(struct record, 1);
    *record = (struct record){.folder = g_strdup(folder), .lock = -1, .events = -1, .exit_note = -1};
    if (!g_str_has_suffix(folder, RECORD_EXISTING))
        g_mkdir_with_parents(folder, 0700);
    record->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    record->opened =
        record->folder_fd < 0 ? g_strdup(folder) : g_strdup_printf("/proc/self/fd/%d", record->folder_fd);
    bool claimed = claim(record, error);
    json_object_set_new(start, "format", json_integer(RECORD_FORMAT));
    json_object_set_new(start, "inode", json_integer((json_int_t)record->inode));
    if (claimed && record_append(record, "start", start, error))
        return record;
    record_close(record);
    return NULL;
}

void record_close(struct record *record)
{
    if (!record)
        return;
    close(record->events);
    close(record->lock);
    close(record->exit_note);
    close(record->folder_fd);
    g_free(record->opened);
    g_free(record->folder);
    g_free(record);
}

int record_exit_note(const struct record *record)
{
    return record ? record->exit_note : -1;
}

static char *event_text(const char *event, json_t *details)
{
    g_autoptr(json_t) entry = json_pack("{ss so}", "event", event, "time", json_seconds(g_get_real_time()));
    json_object_update(entry, details);
    return json_dumps(entry, JSON_COMPACT | JSON_NUMBERS);
}

static bool append_line(const struct record *record, const char *text, GError **error)
{
    off_t size = lseek(record->events, 0, SEEK_END);
    if (dprintf(record->events, "%s\n", text) >= 0)
        return true;
    error_from_errno(error, "cannot write %s/" EVENTS_FILE, record->folder);
    /* Half a line would spoil the next one. */
    G_GNUC_UNUSED int ignored = ftruncate(record->events, size);
    return false;
}

static void append_later(void *data)
{
    g_autofree struct event_line *line = data;
    append_line(line->record, line->text, NULL);
    g_free(line->text);
}

bool record_append(struct record *record, const char *event, json_t *details, GError **error)
{
    g_autofree char *text = event_text(event, details);
    if (!record->worker)
        return append_line(record, text, error);
    if (worker_backlog(record->worker) < MOST_WAITING_EVENTS) {
        struct event_line *line = g_new(struct event_line, 1);
        *line = (struct event_line){record, g_steal_pointer(&text)};
        worker_push(record->worker, append_later, line);
    }
    return true;
}

static bool write_status(struct record *record, GError **error)
{
    const char *folder = holds_copy(record->folder, record->inode) ? record->folder : record->opened;
    g_autofree char *path = g_build_filename(folder, STATUS_FILE, NULL);
    g_autofree char *text = atomic_exchange(&record->next_status, NULL);
    return !text || disk_replace(path, text, false, error);
}

static void write_status_later(void *record)
{
    write_status(record, NULL);
}

bool record_publish(struct record *record, json_t *status, GError **error)
{
    json_object_set_new(status, "format", json_integer(RECORD_FORMAT));
    g_autofree char *unwritten =
        atomic_exchange(&record->next_status, json_dumps(status, JSON_COMPACT | JSON_NUMBERS));
    if (!record->worker)
        return write_status(record, error);
    if (!unwritten)
        worker_push(record->worker, write_status_later, record);
    return true;
}

/* A queue in a copy that has taken the folder's place would otherwise never learn of the end. The copy may
 * end in half a line. */
static void finish_copy(const struct record *record, const char *text)
{
    int fd = holds_copy(record->folder, record->inode)
                 ? open_in(record->folder, EVENTS_FILE, O_WRONLY | O_APPEND)
                 : -1;
    if (fd < 0)
        return;
    if (dprintf(fd, "\n%s\n", text) >= 0)
        fdatasync(fd);
    close(fd);
}

bool record_finish(struct record *record, json_t *attempt, GError **error)
{
    g_autoptr(json_t) details = json_pack("{sO}", "attempt", attempt);
    g_autofree char *text = event_text("end", details);
    finish_copy(record, text);
    return append_line(record, text, error) &&
           (fdatasync(record->events) == 0 || error_from_errno(error, "cannot write in %s", record->folder));
}

static bool has_cancel_file(const struct record *record)
{
    g_autofree char *path = g_build_filename(record->folder, CANCEL_FILE, NULL);
    return access(path, F_OK) == 0 || faccessat(record->folder_fd, CANCEL_FILE, F_OK, 0) == 0;
}

static void check_cancel_later(void *data)
{
    struct record *record = data;
    record->checks_cancel = false;
    if (has_cancel_file(record)) {
        record->cancelled = true;
        kill(getpid(), SIGCHLD);
    }
}

bool record_cancel_requested(struct record *record)
{
    if (!record->worker)
        return has_cancel_file(record);
    if (!record->cancelled && !atomic_exchange(&record->checks_cancel, true))
        worker_push(record->worker, check_cancel_later, record);
    return record->cancelled;
}

void record_use_worker(struct record *record, struct worker *worker)
{
    record->cancelled = has_cancel_file(record);
    record->worker = worker;
}

/* Returns false with errno set when the log cannot be read. A line torn by a crash is passed over. */
static bool find_event(const char *folder, const char *name, json_t **event)
{
    g_autofree char *path = g_build_filename(folder, EVENTS_FILE, NULL);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    *event = NULL;
    while (!*event && getline(&line, &capacity, file) > 0) {
        g_autoptr(json_t) entry = json_loads(line, 0, NULL);
        if (g_strcmp0(json_get_text(entry, "event"), name) == 0)
            *event = g_steal_pointer(&entry);
    }
    bool whole = *event || !ferror(file);
    free(line);
    fclose(file);
    return whole;
}

/* The holder's pid (-1 from another pid namespace), 0 for none, or -2 with errno set. */
static pid_t lock_holder(const char *folder)
{
    int fd = open_in(folder, LOCK_FILE, O_RDONLY);
    if (fd < 0)
        return errno == ENOENT ? 0 : -2;
    struct flock whole = {.l_type = F_RDLCK};
    int result = fcntl(fd, F_GETLK, &whole);
    close(fd);
    if (result != 0)
        return -2;
    if (whole.l_type == F_UNLCK)
        return 0;
    return whole.l_pid > 0 ? whole.l_pid : -1;
}

enum record_state record_check(const char *folder, json_t **attempt, GError **error)
{
    /* The log is made under the lock and ended before its release. So it must exist before a free lock
     * means death, and be read once more after. */
    g_autoptr(json_t) end = NULL;
    bool started = find_event(folder, "end", &end);
    pid_t holder = end ? 0 : started || errno == ENOENT ? lock_holder(folder) : -2;
    if (holder == -2 || (!end && started && holder == 0 && !find_event(folder, "end", &end))) {
        error_from_errno(error, "cannot read the record in %s", folder);
        return RECORD_UNKNOWN;
    }
    if (end) {
        *attempt = json_incref(json_object_get(end, "attempt"));
        return RECORD_ENDED;
    }
    if (holder != 0)
        return RECORD_ALIVE;
    return started ? RECORD_LOST : RECORD_UNSTARTED;
}

json_t *record_read_start(const char *folder)
{
    json_t *start = NULL;
    find_event(folder, "start", &start);
    return start;
}

json_t *record_read_verdict(const char *folder)
{
    json_t *verdict = NULL;
    find_event(folder, "verdict", &verdict);
    return verdict;
}

bool record_is_copy(const char *folder)
{
    g_autoptr(json_t) start = record_read_start(folder);
    const json_t *inode = json_object_get(start, "inode");
    return inode && holds_copy(folder, (ino_t)json_integer_value(inode));
}

json_t *record_read_status(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, STATUS_FILE, NULL);
    return json_load_file(path, 0, NULL);
}

pid_t record_supervisor(const char *folder)
{
    pid_t holder = lock_holder(folder);
    return MAX(holder, 0);
}

bool record_request_cancel(const char *folder, GError **error)
{
    int fd = open_in(folder, CANCEL_FILE, O_WRONLY | O_CREAT);
    if (fd < 0)
        return error_from_errno(error, "cannot write in %s", folder);
    close(fd);
    /* Only a wake-up call: SIGCHLD harms no process, and the supervisor also checks each round. */
    pid_t supervisor = record_supervisor(folder);
    if (supervisor > 0)
        kill(supervisor, SIGCHLD);
    return true;
}
