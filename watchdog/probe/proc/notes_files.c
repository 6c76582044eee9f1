#include "watchdog/probe/proc/notes_files.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "watchdog/evidence/rank_notes.h"
#include "watchdog/probe/proc/procfile.h"

#define MAPPED_BYTES offsetof(struct notes, communicators)
/* A short job needs many samples a second, and a long one has enough from few. */
#define SHORTEST_PAUSE_US (10 * MILLISECOND_US)
#define LONGEST_PAUSE_US (500 * MILLISECOND_US)
#define PAUSES_IN_THE_AGE 1000
/* They leave a standard error of 5% at most. */
#define FEWEST_SAMPLES_OF_A_SHARE 100

struct tally {
    double time;
    double in_mpi;
    double between_polls;
    int samples;
};

struct mapped_notes {
    const volatile struct notes *notes; /* up to its threads */
    int64_t start;                      /* of its process */
    bool is_wanted;
    uint64_t changes;
    int64_t first_us;       /* when it was mapped */
    int64_t first_awake_us; /* how long its main thread had run or wanted to by then */
    struct tally so_far;
    struct tally at_last_change; /* since a hang would add to it for ever */
};

struct notes_files {
    GMutex mutex;
    GCond ended;
    GThread *thread; /* NULL until there are notes, or if none can be had */
    bool is_ending;
    GHashTable *by_pid;
    int64_t newest_us;
};

static void unmap(void *pointer)
{
    munmap((void *)((struct mapped_notes *)pointer)->notes, MAPPED_BYTES);
    g_free(pointer);
}

struct notes_files *notes_files_new(void)
{
    struct notes_files *files = g_new0(struct notes_files, 1);
    g_mutex_init(&files->mutex);
    g_cond_init(&files->ended);
    files->by_pid = g_hash_table_new_full(NULL, NULL, NULL, unmap);
    return files;
}

void notes_files_free(struct notes_files *files)
{
    g_mutex_lock(&files->mutex);
    files->is_ending = true;
    g_cond_signal(&files->ended);
    g_mutex_unlock(&files->mutex);
    if (files->thread)
        g_thread_join(files->thread);
    g_hash_table_unref(files->by_pid);
    g_cond_clear(&files->ended);
    g_mutex_clear(&files->mutex);
    g_free(files);
}

static void tally_rank(G_GNUC_UNUSED void *pid, void *value, void *pause_us)
{
    struct mapped_notes *mapped = value;
    double weight = (double)*(int64_t *)pause_us;
    const volatile struct notes *notes = mapped->notes;
    bool in_call = false, polls = false, is_main = false;
    /* Other threads count only if the main one makes no calls, since a listener is in MPI all the time. */
    for (size_t i = 0; i < NOTES_THREADS && notes->threads[i].tid && !is_main; i++) {
        is_main = notes->threads[i].tid == notes->header.pid;
        in_call = (in_call && !is_main) || notes->threads[i].call != RECORDED_NONE;
        polls = (polls && !is_main) ||
                (notes->threads[i].poll && notes->threads[i].polled == (uint32_t)notes->header.changes);
    }
    mapped->so_far.time += weight;
    mapped->so_far.in_mpi += in_call ? weight : 0;
    mapped->so_far.between_polls += polls && !in_call ? weight : 0;
    mapped->so_far.samples = MIN(mapped->so_far.samples + 1, FEWEST_SAMPLES_OF_A_SHARE);
    if (mapped->changes != mapped->notes->header.changes)
        mapped->at_last_change = mapped->so_far;
    mapped->changes = mapped->notes->header.changes;
}

static void *tally_until_the_end(void *context)
{
    struct notes_files *files = context;
    g_mutex_lock(&files->mutex);
    while (!files->is_ending) {
        int64_t now_us = g_get_monotonic_time();
        int64_t pause_us =
            CLAMP((now_us - files->newest_us) / PAUSES_IN_THE_AGE, SHORTEST_PAUSE_US, LONGEST_PAUSE_US);
        g_cond_wait_until(&files->ended, &files->mutex,
                          now_us + (int64_t)((double)pause_us * g_random_double_range(0.5, 1.5)));
        g_hash_table_foreach(files->by_pid, tally_rank, &pause_us);
    }
    g_mutex_unlock(&files->mutex);
    return NULL;
}

static bool is_notes(const char *target)
{
    return target && g_str_has_prefix(target, "/memfd:" NOTES_NAME " ");
}

static void on_descriptor(int fd, const char *target, void *found)
{
    if (is_notes(target))
        *(int *)found = fd;
}

static int open_notes(int pid)
{
    int number = -1;
    procfile_each_descriptor(pid, on_descriptor, &number);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, number);
    return number < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* Only a file that cannot shrink is safe to map. */
static const volatile struct notes *map_notes(int pid)
{
    int fd = open_notes(pid);
    if (fd < 0)
        return NULL;
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    bool is_safe = seals > 0 && (seals & F_SEAL_SHRINK) && fstat(fd, &status) == 0 &&
                   status.st_size == sizeof(struct notes);
    const volatile struct notes *notes =
        is_safe ? mmap(NULL, MAPPED_BYTES, PROT_READ, MAP_SHARED, fd, 0) : MAP_FAILED;
    close(fd);
    if (notes == MAP_FAILED)
        return NULL;
    /* What a rank has forked has its notes too. */
    if (notes->header.magic == NOTES_MAGIC &&
        (notes->header.pid == pid || notes->header.pid == procfile_inner_tid(pid)))
        return notes;
    munmap((void *)notes, MAPPED_BYTES);
    return NULL;
}

static struct mapped_notes *find_or_map(struct notes_files *files, const struct member *member)
{
    struct mapped_notes *mapped = g_hash_table_lookup(files->by_pid, GINT_TO_POINTER(member->row.pid));
    if (mapped && mapped->start == member->row.start && member->notes_state)
        return mapped;
    const volatile struct notes *notes = map_notes(member->row.pid);
    if (!notes)
        return NULL;
    mapped = g_new(struct mapped_notes, 1);
    *mapped = (struct mapped_notes){.notes = notes, .start = member->row.start};
    g_hash_table_insert(files->by_pid, GINT_TO_POINTER(member->row.pid), mapped);
    files->newest_us = g_get_monotonic_time();
    if (!files->thread)
        files->thread = g_thread_try_new("in-mpi", tally_until_the_end, files, NULL);
    return mapped;
}

static void note_calls(const volatile struct notes *notes, const struct process_sample *process,
                       struct thread_sample *threads)
{
    int own_pid = notes->header.pid;
    if (notes->header.in_finalize)
        threads[0].recorded_call = RECORDED_Finalize;
    for (size_t k = 0; k < NOTES_THREADS; k++) {
        unsigned call = notes->threads[k].call;
        int tid = notes->threads[k].tid;
        /* In a container with pids of its own, only the main thread can be told. */
        tid = tid == own_pid ? process->pid : own_pid == process->pid ? tid : 0;
        for (unsigned i = 0; rank_notes_call_blocks(call) && i < process->thread_count; i++)
            if (threads[i].tid == tid)
                threads[i].recorded_call = call;
    }
}

/* Between two polls a rank may work, or sleep. Only its sleep is a part of the wait. */
static double share_in_mpi(struct mapped_notes *mapped, const struct thread_sample *main_thread)
{
    const struct tally *tally = &mapped->at_last_change;
    int64_t now_us = g_get_monotonic_time();
    int64_t awake_us = main_thread->run_us + main_thread->queue_us;
    if (!mapped->first_us) {
        mapped->first_us = now_us;
        mapped->first_awake_us = awake_us;
    }
    double asleep =
        1 - (double)(awake_us - mapped->first_awake_us) / (double)MAX(now_us - mapped->first_us, 1);
    double time = MAX(tally->time, 1);
    return tally->in_mpi / time + CLAMP(asleep, 0, tally->between_polls / time);
}

static void read_mapped(struct mapped_notes *mapped, struct member *member, struct process_sample *process,
                        struct thread_sample *threads)
{
    const volatile struct notes *notes = mapped->notes;
    mapped->is_wanted = true;
    member->notes_state = notes->header.magic == NOTES_MAGIC ? notes->header.state : NOTES_LOST;
    process->recorded_changes = (int64_t)(notes->header.changes >> 1);
    if (member->notes_state != NOTES_RECORDING)
        return;
    note_calls(notes, process, threads);
    process->has_share = mapped->at_last_change.samples == FEWEST_SAMPLES_OF_A_SHARE;
    process->in_mpi = share_in_mpi(mapped, &threads[0]);
}

void notes_files_sample(struct notes_files *files, struct member *member, struct process_sample *process,
                        struct thread_sample *threads)
{
    g_mutex_lock(&files->mutex);
    struct mapped_notes *mapped = find_or_map(files, member);
    if (mapped)
        read_mapped(mapped, member, process, threads);
    g_mutex_unlock(&files->mutex);
}

static gboolean is_unwanted(G_GNUC_UNUSED void *pid, void *value, G_GNUC_UNUSED void *context)
{
    struct mapped_notes *mapped = value;
    bool was_wanted = mapped->is_wanted;
    mapped->is_wanted = false;
    return !was_wanted;
}

void notes_files_sweep(struct notes_files *files)
{
    g_mutex_lock(&files->mutex);
    g_hash_table_foreach_remove(files->by_pid, is_unwanted, NULL);
    g_mutex_unlock(&files->mutex);
}

GBytes *notes_files_read(const struct member *member, size_t most_bytes)
{
    int fd = member->notes_state ? open_notes(member->row.pid) : -1;
    if (fd < 0)
        return NULL;
    /* Through a mapping, its unused parts would come to take memory. */
    g_autofree struct notes *notes = g_new(struct notes, 1);
    struct notes_header after;
    bool is_whole = pread(fd, notes, sizeof *notes, 0) == sizeof *notes &&
                    pread(fd, &after, sizeof after, 0) == sizeof after &&
                    after.changes == notes->header.changes;
    close(fd);
    return is_whole ? rank_notes_pack(notes, most_bytes) : NULL;
}
