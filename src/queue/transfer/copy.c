#include "src/queue/transfer/copy.h"

#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "src/base/command.h"
#include "src/base/error.h"
#include "src/base/paths.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/files.h"

#define NAME_LENGTH 16

static const struct {
    const char *name;
    char *(*find)(const char *name);
} programs[] = {
    {COPY_AGENT, paths_helper},
    {"bin/yawatch", paths_program},
    {"libexec/yawatch/yakeeper", paths_helper},
    {"libexec/yawatch/yaunwind", paths_helper},
};

static void add_file(json_t *files, const char *folder, const char *name, const char *path)
{
    g_autofree char *key = g_build_filename(folder, name, NULL);
    json_object_set_new(files, key, wire_pack_bytes(path));
}

/* The loader lists "NAME => PATH (ADDRESS)" for each library, and "PATH (ADDRESS)" for itself. */
static bool add_libraries(json_t *files, char *program, GError **error)
{
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LD_TRACE_LOADED_OBJECTS", "1", TRUE);
    environment = g_environ_unsetenv(environment, "LD_PRELOAD");
    g_autofree char *listing = command_output((const char *const[]){program, NULL}, environment, 0, error);
    if (!listing)
        return false;
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *address = g_strrstr(g_strstrip(*line), " (0x");
        char *arrow = strstr(*line, " => ");
        if (arrow && !address)
            return error_set(error, "%s lacks a library: %s", program, *line);
        if (address)
            *address = '\0';
        if (arrow)
            *arrow = '\0';
        if (**line == '/')
            add_file(files, "", COPY_LOADER, *line);
        else if (arrow)
            add_file(files, COPY_LIBRARIES, *line, arrow + strlen(" => "));
    }
    return true;
}

json_t *copy_list(GError **error)
{
    g_autoptr(json_t) files = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *path = programs[i].find(strrchr(programs[i].name, '/') + 1);
        add_file(files, "", programs[i].name, path);
        if (!add_libraries(files, path, error))
            return NULL;
    }
    /* It runs in the job, with the node's own C library. */
    g_autofree char *recorder = paths_helper("libyarecorder.so");
    add_file(files, "libexec/yawatch", "libyarecorder.so", recorder);
    g_autofree char *folder = paths_data("signatures");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!files_list(folder, "", names, error))
        return NULL;
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        add_file(files, "share/yawatch/signatures", names->pdata[i], path);
    }
    return g_steal_pointer(&files);
}

typedef char *describe_fn(const char *path, GError **error);

static char *describe_inode(const char *path, G_GNUC_UNUSED GError **error)
{
    struct stat status = {0};
    stat(path, &status);
    return g_strdup_printf("%ju %jd %jd.%ld", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                           (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

static char *describe_content(const char *path, GError **error)
{
    g_autofree char *content = NULL;
    gsize size;
    return g_file_get_contents(path, &content, &size, error)
               ? g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)content, size)
               : NULL;
}

static char *digest(json_t *files, describe_fn *describe, GError **error)
{
    g_autoptr(json_t) descriptions = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (files, name, value) {
        g_autofree char *path = wire_unpack_bytes(value);
        g_autofree char *description = describe(path, error);
        if (!description)
            return NULL;
        json_object_set_new(descriptions, name, json_string(description));
    }
    g_autofree char *text = json_dumps(descriptions, JSON_SORT_KEYS);
    char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    sum[NAME_LENGTH] = '\0';
    return sum;
}

char *copy_name(json_t *files, const char *cache, GError **error)
{
    g_autofree char *inodes = digest(files, describe_inode, NULL);
    g_autoptr(json_t) known = json_load_file(cache, 0, NULL);
    if (json_get_text(known, inodes))
        return g_strdup(json_get_text(known, inodes));
    char *name = digest(files, describe_content, error);
    g_autoptr(json_t) fresh = json_pack("{ss?}", inodes, name);
    json_replace_file(cache, fresh, 0, false, NULL);
    return name;
}

/* The kernel finds the loader's path by a program header, so the path can simply be appended. */
static bool point_at_loader(const char *program, const char *loader, GError **error)
{
    FILE *file = fopen(program, "r+e");
    ElfW(Ehdr) elf;
    ElfW(Phdr) segment = {0};
    bool going =
        file && fread(&elf, sizeof elf, 1, file) == 1 && fseek(file, (long)elf.e_phoff, SEEK_SET) == 0;
    for (unsigned i = 0; going && i < elf.e_phnum && segment.p_type != PT_INTERP; i++)
        going = fread(&segment, sizeof segment, 1, file) == 1;
    if (going && segment.p_type == PT_INTERP) {
        segment.p_offset = (ElfW(Off))files_size(program);
        segment.p_filesz = strlen(loader) + 1;
        going = fseek(file, -(long)sizeof segment, SEEK_CUR) == 0 &&
                fwrite(&segment, sizeof segment, 1, file) == 1 && fseek(file, 0, SEEK_END) == 0 &&
                fwrite(loader, segment.p_filesz, 1, file) == 1;
    }
    if (file)
        going &= fclose(file) == 0;
    return going || error_from_errno(error, "cannot write %s", program);
}

bool copy_settle(const char *draft, const char *folder, GError **error)
{
    g_autofree char *loader = g_build_filename(folder, COPY_LOADER, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *program = g_build_filename(draft, programs[i].name, NULL);
        if (!point_at_loader(program, loader, error))
            return false;
    }
    /* A node that shares the folder may have been quicker. */
    return files_sync_tree(draft, error) &&
           (rename(draft, folder) == 0 || errno == ENOTEMPTY || errno == EEXIST ||
            error_from_errno(error, "cannot make %s", folder));
}
