#include "watchdog/probe/proc/leftovers.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#include "launchers/launcher.h"
#include "watchdog/probe/proc/procfile.h"

#define SHARED_MEMORY "/dev/shm/"
#define MOST_PATHS 100000

struct leftovers {
    GHashTable *segments;
    GHashTable *folders;
    GHashTable *nameless_segments; /* System V's, by id */
};

struct leftovers *leftovers_new(void)
{
    struct leftovers *leftovers = g_new(struct leftovers, 1);
    *leftovers = (struct leftovers){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                    g_hash_table_new(NULL, NULL)};
    return leftovers;
}

void leftovers_free(struct leftovers *leftovers)
{
    g_hash_table_unref(leftovers->segments);
    g_hash_table_unref(leftovers->folders);
    g_hash_table_unref(leftovers->nameless_segments);
    g_free(leftovers);
}

/* A script may run launchers without end; those of long ago have cleaned up by themselves. */
static void add_path(GHashTable *paths, char *path)
{
    if (g_hash_table_size(paths) == MOST_PATHS)
        g_hash_table_remove_all(paths);
    g_hash_table_add(paths, path);
}

void leftovers_note_session(struct leftovers *leftovers, char **rank_environment, int launcher_pid)
{
    char *folder = launcher_session_folder(rank_environment, launcher_pid);
    if (folder)
        add_path(leftovers->folders, folder);
}

void leftovers_note_mapping(struct leftovers *leftovers, const char *path)
{
    if (g_str_has_prefix(path, SHARED_MEMORY) && launcher_owns_segment(strrchr(path, '/') + 1))
        add_path(leftovers->segments, g_strdup(path));
}

static void on_mapping(const struct procfile_mapping *mapping, void *context)
{
    struct leftovers *leftovers = context;
    leftovers_note_mapping(leftovers, mapping->path);
    if (g_str_has_prefix(mapping->path, "/SYSV00000000"))
        g_hash_table_add(leftovers->nameless_segments, GINT_TO_POINTER((int)mapping->inode));
}

void leftovers_note_process(struct leftovers *leftovers, int pid)
{
    procfile_each_mapping(pid, on_mapping, leftovers);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
                        G_GNUC_UNUSED struct FTW *walk)
{
    remove(path);
    return 0;
}

static void remove_folder(void *folder, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
    enum {
        OPEN_FOLDERS = 16
    };
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    /* Open MPI shares the parent between a user's jobs, and the last one out removes it. */
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autofree char *name = g_path_get_basename(parent);
    if (g_str_has_prefix(name, "ompi.") || g_str_has_prefix(name, "prte."))
        rmdir(parent);
}

static void remove_segment(void *path, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
    unlink(path);
}

static void remove_nameless_segment(void *id, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
    struct shmid_ds segment;
    if (shmctl(GPOINTER_TO_INT(id), IPC_STAT, &segment) == 0 && segment.shm_nattch == 0 &&
        segment.shm_perm.__key == IPC_PRIVATE)
        shmctl(GPOINTER_TO_INT(id), IPC_RMID, NULL);
}

void leftovers_remove(const struct leftovers *leftovers)
{
    g_hash_table_foreach(leftovers->segments, remove_segment, NULL);
    g_hash_table_foreach(leftovers->nameless_segments, remove_nameless_segment, NULL);
    g_hash_table_foreach(leftovers->folders, remove_folder, NULL);
}
