#include "watchdog/report/report_folder.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/error.h"

#define MOST_REPORTS 100
#define MOST_BYTES ((off_t)100 * 1024 * 1024)
/* Whatever else the user has put there is left alone. */
#define OUR_NAMES "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9]Z-*.json"

/* Unlike the queue's folder it is the same on every host, as a job may run on any node. */
static char *folder_path(void)
{
    const char *chosen = g_getenv("YAWATCH_STATE_DIR");
    const char *base = g_getenv("XDG_STATE_HOME");
    if (chosen && *chosen)
        return g_build_filename(chosen, "reports", NULL);
    if (base && g_path_is_absolute(base))
        return g_build_filename(base, "yawatch", "reports", NULL);
    return g_build_filename(g_get_home_dir(), ".local", "state", "yawatch", "reports", NULL);
}

char *report_folder_new_path(void)
{
    g_autofree char *folder = folder_path();
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_autofree char *host = g_strdelimit(g_strdup(g_get_host_name()), "/", '-');
    return g_strdup_printf("%s/%s-%s-%d.json", folder, time, host, getpid());
}

bool report_folder_make(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return g_mkdir_with_parents(folder, 0700) == 0 || error_from_errno(error, "cannot make %s", folder);
}

static int newest_first(const void *left, const void *right)
{
    return strcmp(*(char *const *)right, *(char *const *)left);
}

static off_t size_of(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_size : 0;
}

void report_folder_prune(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *own_name = g_path_get_basename(path);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (fnmatch(OUR_NAMES, name, 0) == 0 && strcmp(name, own_name) != 0)
            g_ptr_array_add(others, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(others, newest_first);
    off_t bytes = size_of(path);
    for (unsigned i = 0; i < others->len; i++) {
        const char *report = others->pdata[i];
        g_autofree char *page = g_strdup_printf("%.*shtml", (int)(strlen(report) - strlen("json")), report);
        bytes += size_of(report) + size_of(page);
        if (i + 1 >= MOST_REPORTS || bytes > MOST_BYTES) {
            unlink(report);
            unlink(page);
        }
    }
}
