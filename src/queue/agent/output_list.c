#include "src/queue/agent/output_list.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/words.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/files.h"

struct walk {
    const char *work;
    GPtrArray *files;
    json_t *empty_folders;
    json_t *left_out;
};

static void add(struct walk *walk, const char *name, bool named);

static bool add_folder(struct walk *walk, const char *name, const char *path)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    const char *entry = entries ? g_dir_read_name(entries) : NULL;
    if (entries && !entry)
        json_array_append_new(walk->empty_folders, wire_pack_bytes(name));
    for (; entry; entry = g_dir_read_name(entries)) {
        g_autofree char *below = g_build_filename(name, entry, NULL);
        add(walk, below, false);
    }
    return entries != NULL;
}

/* A link to a folder is followed only if a pattern has NAMED it, since it may lead in a circle or far away.
 * The whole path is tried, as that is how the file will be read. */
static void add(struct walk *walk, const char *name, bool named)
{
    g_autofree char *path = g_build_filename(walk->work, name, NULL);
    struct stat status;
    bool travels = walk->files->len + json_array_size(walk->empty_folders) < FILES_MOST &&
                   stat(path, &status) == 0 && access(path, R_OK) == 0;
    if (travels && S_ISREG(status.st_mode))
        g_ptr_array_add(walk->files, g_strdup(name));
    else if (!travels || !S_ISDIR(status.st_mode) || (!named && g_file_test(path, G_FILE_TEST_IS_SYMLINK)) ||
             !add_folder(walk, name, path))
        files_note_left_out(walk->left_out, name);
}

/* Gives whether PATTERN names anything in the current folder. */
static bool expand(struct walk *walk, const char *pattern)
{
    struct stat status;
    if (lstat(pattern, &status) == 0) {
        add(walk, pattern, true);
        return true;
    }
    glob_t found = {0};
    bool matches = glob(pattern, 0, NULL, &found) == 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (files_stays_inside(found.gl_pathv[i]))
            add(walk, found.gl_pathv[i], true);
    globfree(&found);
    return matches;
}

void output_list_make(const char *work, char *const *patterns, json_t *list)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct walk walk = {work, names, json_array(), json_array()};
    json_t *missing = json_array();
    bool entered = chdir(work) == 0;
    for (char *const *pattern = patterns; pattern && *pattern; pattern++)
        if (!entered || !expand(&walk, *pattern))
            json_array_append_new(missing, json_text(*pattern));
    g_ptr_array_sort(names, words_compare);
    json_t *files = json_array();
    for (unsigned i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (i == 0 || strcmp(name, names->pdata[i - 1]) != 0)
            json_array_append_new(files, json_pack("{so sI sb}", "name", wire_pack_bytes(name), "size",
                                                   (json_int_t)files_size(name), "executable",
                                                   access(name, X_OK) == 0));
    }
    json_object_set_new(list, "unreadable", json_boolean(!entered || json_array_size(walk.left_out) > 0));
    json_object_set_new(list, "files", files);
    json_object_set_new(list, "empty_folders", walk.empty_folders);
    json_object_set_new(list, "missing", missing);
    json_object_set_new(list, "left_out", walk.left_out);
}
