#include "src/report/history/summary_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/report/history/summary_page.h"
#include "src/report/input/folder.h"
#include "src/report/input/source.h"
#include "src/report/page/html.h"
#include "src/report/page/page.h"

#define LONGEST_POST_MORTEM ((size_t)8 * 1024 * 1024)
#define HASH_DIGITS 16
#define PAGE_NAMES "^job-[0-9a-f]{16}\\.html$"

struct post_mortems {
    char *path;
    DIR *folder;
    GHashTable *written; /* by name */
    GPtrArray *warnings;
};

/* By rename, so that a reader sees a whole page, and nothing that was there before is written through. */
static bool write_private(int folder, const char *name, const char *text)
{
    g_autofree char *draft = g_strdup_printf("%s.%08x", name, g_random_int());
    int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    bool written = dprintf(fd, "%s", text) >= 0;
    written &= close(fd) == 0;
    if (written && renameat(folder, draft, folder, name) == 0)
        return true;
    int cause = errno;
    unlinkat(folder, draft, 0);
    errno = cause;
    return false;
}

static DIR *open_private_folder(const char *path, GError **error)
{
    struct stat status;
    DIR *folder = NULL;
    int fd = mkdir(path, 0700) == 0 || errno == EEXIST
                 ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                 : -1;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid != geteuid())
        error_set(error, "cannot write %s: it belongs to another user", path);
    else if (fd < 0 || fchmod(fd, 0700) != 0 || !(folder = fdopendir(fd)))
        error_from_errno(error, "cannot write %s", path);
    if (fd >= 0 && !folder)
        close(fd);
    return folder;
}

/* The file may have been replaced since it was counted, so it is checked anew. */
static json_t *read_again(const json_t *entry, GError **error)
{
    const char *path = json_get_text(entry, "file");
    g_autoptr(json_t) job =
        path ? folder_read_report(path, error) : source_read_queued(html_text(entry, "id"), error);
    if (!job || !path || g_str_equal(html_text(job, "owner"), html_text(entry, "user")))
        return g_steal_pointer(&job);
    error_set(error, "%s: its owner has changed", path);
    return NULL;
}

/* Nothing that a user chose is part of a file's name. */
static char *name_of(const json_t *entry)
{
    const char *source = html_text(entry, json_get_text(entry, "file") ? "file" : "id");
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, source, -1);
    return g_strdup_printf("job-%.*s.html", HASH_DIGITS, hash);
}

static bool draw(struct post_mortems *pages, json_t *entry, GError **error)
{
    g_autofree char *name = name_of(entry);
    if (!g_hash_table_contains(pages->written, name)) {
        g_autoptr(GError) fault = NULL;
        g_autoptr(json_t) job = read_again(entry, &fault);
        if (!job) {
            g_ptr_array_add(pages->warnings, g_strdup_printf("no post-mortem of job %s: %s",
                                                             html_text(entry, "id"), fault->message));
            return true;
        }
        json_object_set(json_object_get(job, "job"), "user", json_object_get(entry, "user"));
        g_autofree char *page = page_render(job, LONGEST_POST_MORTEM);
        if (!write_private(dirfd(pages->folder), name, page))
            return error_from_errno(error, "cannot write %s/%s", pages->path, name);
        g_hash_table_add(pages->written, g_strdup(name));
    }
    g_autofree char *folder = g_path_get_basename(pages->path);
    g_autofree char *escaped = g_uri_escape_string(folder, NULL, FALSE);
    json_object_set_new(entry, "page", json_sprintf("%s/%s", escaped, name));
    return true;
}

static bool draw_all(struct post_mortems *pages, json_t *entries, GError **error)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!draw(pages, json_array_get(entries, i), error))
            return false;
    return true;
}

static void remove_unlisted(const struct post_mortems *pages)
{
    for (const struct dirent *entry; (entry = readdir(pages->folder));)
        if (g_regex_match_simple(PAGE_NAMES, entry->d_name, 0, 0) &&
            !g_hash_table_contains(pages->written, entry->d_name))
            unlinkat(dirfd(pages->folder), entry->d_name, 0);
}

bool summary_files_write(const char *path, json_t *summary, GPtrArray *warnings, GError **error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "cannot write %s: not a regular file", path);
    int stem = (int)(strlen(path) - (g_str_has_suffix(path, ".html") ? strlen(".html") : 0));
    g_autofree char *folder = g_strdup_printf("%.*s-jobs", stem, path);
    g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct post_mortems pages = {folder, open_private_folder(folder, error), written, warnings};
    if (!pages.folder)
        return false;
    bool drawn = draw_all(&pages, json_object_get(summary, "worst_jobs"), error) &&
                 draw_all(&pages, json_object_get(summary, "spared_jobs"), error);
    g_autofree char *page = drawn ? summary_page(summary) : NULL;
    bool done =
        drawn && (write_private(AT_FDCWD, path, page) || error_from_errno(error, "cannot write %s", path));
    if (done)
        remove_unlisted(&pages);
    closedir(pages.folder);
    return done;
}
