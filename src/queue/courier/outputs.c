#include "src/queue/courier/outputs.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "src/base/disk.h"
#include "src/base/error.h"
#include "src/queue/agent/agent.h"
#include "src/queue/protocol/records.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/files.h"
#include "src/record/rerun.h"

static bool was_asked_for(char *const *patterns, const char *name)
{
    while (name && *patterns && !files_match(*patterns, name))
        patterns++;
    return *patterns && files_stays_inside(name);
}

static bool list(struct transfer *transfer, GError **error)
{
    json_t *asked = json_object_get(transfer->order, "fetch");
    g_auto(GStrv) patterns = wire_unpack_words(asked);
    json_t *request = json_pack("{ss ss sO}", "ask", "list", "name", transfer->name, "patterns", asked);
    g_autoptr(json_t) outputs = link_ask(transfer->link, request, NULL, NULL, error);
    const json_t *files = json_object_get(outputs, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        g_autofree char *name = transfer_path(json_array_get(files, i), "name");
        if (!was_asked_for(patterns, name))
            return error_set(error, "the node offers '%s', which was not asked for", name ? name : "");
    }
    const json_t *folders = json_object_get(outputs, "empty_folders");
    for (size_t i = 0; i < json_array_size(folders); i++) {
        g_autofree char *name = wire_unpack_bytes(json_array_get(folders, i));
        if (!was_asked_for(patterns, name))
            return error_set(error, "the node offers '%s', which was not asked for", name ? name : "");
    }
    transfer->outputs_fetched = 0;
    transfer->outputs = g_steal_pointer(&outputs);
    return transfer->outputs != NULL;
}

static char *draft_path(const struct transfer *transfer, const char *name)
{
    g_autofree char *drafts = transfer_path(transfer->order, "drafts");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    return g_strdup_printf("%s/%" PRId64 "-%s", drafts, wire_integer(transfer->order, "attempt"), digest);
}

enum transfer_step outputs_fetch(struct transfer *transfer, GError **error)
{
    if (json_array_size(json_object_get(transfer->order, "fetch")) == 0)
        return STEP_DONE;
    if (!transfer->outputs && !list(transfer, error))
        return STEP_FAILED;
    const json_t *file =
        json_array_get(json_object_get(transfer->outputs, "files"), transfer->outputs_fetched);
    if (!file)
        return STEP_DONE;
    g_autofree char *name = transfer_path(file, "name");
    g_autofree char *draft = draft_path(transfer, name);
    g_autofree char *remote = g_build_filename(AGENT_WORK, name, NULL);
    int64_t size = wire_integer(file, "size");
    int64_t offset = files_size(draft);
    int mode = json_is_true(json_object_get(file, "executable")) ? 0777 : 0666;
    g_autoptr(GBytes) data =
        offset < size ? transfer_get(transfer, remote, offset, error) : g_bytes_new(NULL, 0);
    if (!data || !files_write_at(draft, offset, data, mode, error))
        return STEP_FAILED;
    if (files_size(draft) < size)
        return STEP_AGAIN;
    if (!disk_sync(draft, error))
        return STEP_FAILED;
    transfer->outputs_fetched++;
    return STEP_AGAIN;
}

/* Makes the folders above PATH from byte FROM on, and adds them to TOUCHED. A link could lead anywhere. A
 * PATH that ends in a slash is made itself. */
static bool make_way(char *path, size_t from, GHashTable *touched, GError **error)
{
    struct stat status;
    for (char *slash = strchr(path + from, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *folder = g_strndup(path, (gsize)(slash - path));
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return error_from_errno(error, "cannot make %s", folder);
        if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
            return error_set(error, "cannot write in %s: it is a link or a file", folder);
        g_hash_table_add(touched, g_steal_pointer(&folder));
    }
    return g_str_has_suffix(path, "/") || lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) ||
           error_set(error, "cannot write %s: it is a folder", path);
}

/* An engine's output leaves behind the folders above the file or folder that was asked for. */
static const char *name_at_home(const struct transfer *transfer, const char *name)
{
    if (!json_object_get(transfer->order, "engine"))
        return name;
    g_auto(GStrv) patterns = wire_unpack_words(json_object_get(transfer->order, "fetch"));
    char **pattern = patterns;
    while (pattern[1] && !files_match(*pattern, name))
        pattern++;
    for (const char *at = *pattern; (at = strchr(at, '/')) && strchr(name, '/'); at++)
        name = strchr(name, '/') + 1;
    return name;
}

static bool will_be_rerun(const struct transfer *transfer, const json_t *result)
{
    g_autoptr(GPtrArray) results = result_list_from_json(json_object_get(transfer->order, "earlier"));
    g_ptr_array_add(results, result_new());
    result_merge_json(results->pdata[results->len - 1], result);
    return !transfer->cancelled && rerun_decide(results, wire_integer(transfer->order, "retries")).wanted;
}

/* An input that comes back as it went would undo what was done to PATH since. An engine's files overwrite as
 * yascheduler's did. */
static bool is_spared(const struct transfer *transfer, const char *name, const char *draft, const char *path)
{
    g_autofree char *inputs = transfer_path(transfer->order, "inputs");
    g_autofree char *sent = inputs ? g_build_filename(inputs, name, NULL) : NULL;
    return sent && !json_object_get(transfer->order, "engine") && g_file_test(path, G_FILE_TEST_EXISTS) &&
           files_are_equal(sent, draft);
}

static bool is_too_long(const char *path)
{
    return strlen(path) >= PATH_MAX || strlen(strrchr(path, '/') + 1) > NAME_MAX;
}

/* Whether the job's standard output or error would be gone if PATH were replaced. */
static bool holds_stream(const struct transfer *transfer, const char *path)
{
    static const char *const streams[] = {AGENT_OUTPUT, AGENT_ERROR};
    struct stat target;
    if (lstat(path, &target) != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        g_autofree char *stream = transfer_path(json_object_get(transfer->order, streams[i]), "path");
        struct stat own;
        /* The stream's name may be a link. */
        if (stream && (S_ISLNK(target.st_mode) ? lstat : stat)(stream, &own) == 0 &&
            own.st_dev == target.st_dev && own.st_ino == target.st_ino)
            return true;
    }
    return false;
}

struct delivery {
    const struct transfer *transfer;
    const char *folder;
    const char *ending;  /* of each file's name, or NULL */
    GHashTable *touched; /* folders */
    json_t *left_out;
};

/* Without RENAMING it only makes way for the file. */
static bool deliver_file(const struct delivery *delivery, const json_t *file, bool renaming, GError **error)
{
    const struct transfer *transfer = delivery->transfer;
    g_autofree char *name = transfer_path(file, "name");
    g_autofree char *draft = draft_path(transfer, name);
    g_autofree char *path =
        g_strconcat(delivery->folder, "/", name_at_home(transfer, name), delivery->ending, NULL);
    if (!renaming)
        return is_too_long(path) || make_way(path, strlen(delivery->folder) + 1, delivery->touched, error);
    if (is_spared(transfer, name, draft, path))
        return true;
    if (!is_too_long(path) && !holds_stream(transfer, path))
        return rename(draft, path) == 0 || error_from_errno(error, "cannot write %s", path);
    files_note_left_out(delivery->left_out, name);
    return true;
}

/* They hold nothing to lose, so whatever is in the way of one stays, and holds nothing up. */
static void make_empty_folders(const struct delivery *delivery)
{
    const json_t *names = json_object_get(delivery->transfer->outputs, "empty_folders");
    for (size_t i = 0; i < json_array_size(names); i++) {
        g_autofree char *name = wire_unpack_bytes(json_array_get(names, i));
        g_autofree char *path =
            g_strconcat(delivery->folder, "/", name_at_home(delivery->transfer, name), "/", NULL);
        make_way(path, strlen(delivery->folder) + 1, delivery->touched, NULL);
    }
}

bool outputs_deliver(struct transfer *transfer, const json_t *result, json_t *left_out, GError **error)
{
    if (!transfer->outputs)
        return true;
    const json_t *files = json_object_get(transfer->outputs, "files");
    g_autofree char *folder = transfer_path(transfer->order, "folder");
    g_autofree char *ending =
        will_be_rerun(transfer, result)
            ? g_strdup_printf(".attempt-%" PRId64, wire_integer(transfer->order, "attempt"))
            : NULL;
    g_autoptr(GHashTable) touched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(touched, g_strdup(folder));
    struct delivery delivery = {transfer, folder, ending, touched, left_out};
    json_array_extend(left_out, json_object_get(transfer->outputs, "left_out"));
    /* After a failure, the drafts are checked again. */
    transfer->outputs_fetched = 0;
    /* The first pass finds what is in the way, while no file has been replaced yet. */
    for (int renaming = 0; renaming <= 1; renaming++)
        for (size_t i = 0; i < json_array_size(files); i++)
            if (!deliver_file(&delivery, json_array_get(files, i), renaming, error))
                return false;
    if (!ending)
        make_empty_folders(&delivery);
    g_autofree char *drafts = transfer_path(transfer->order, "drafts");
    records_remove(drafts);
    g_autoptr(GList) folders = json_array_size(files) ? g_hash_table_get_keys(touched) : NULL;
    for (const GList *each = folders; each; each = each->next)
        if (!disk_sync(each->data, error))
            return false;
    return true;
}
