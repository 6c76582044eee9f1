#include "src/queue/courier/engine_upload.h"

#include <sys/stat.h>

#include "src/queue/agent/deployment.h"
#include "src/queue/protocol/wire.h"

static bool is_needed(const json_t *order, const json_t *setup)
{
    return !json_is_true(json_object_get(order, "skip_setup")) &&
           (json_array_size(json_object_get(setup, "packages")) > 0 ||
            json_array_size(json_object_get(setup, "files")) > 0 ||
            !json_is_null(json_object_get(setup, "archive")) || json_get_text(setup, "url"));
}

/* By inode and time, since reading a large engine for each job would cost more than a needless upload. */
static char *digest(const json_t *setup, const GPtrArray *paths)
{
    g_autofree char *settings = json_dumps(setup, JSON_COMPACT | JSON_SORT_KEYS);
    g_autoptr(GString) text = g_string_new(settings);
    for (unsigned i = 0; paths && i < paths->len; i++) {
        struct stat status = {0};
        stat(paths->pdata[i], &status);
        g_string_append_printf(text, "\n%ju %jd %jd.%ld", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                               (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

static bool list_files(struct transfer *transfer, const json_t *setup, GError **error)
{
    struct upload *upload = &transfer->engine_files;
    g_auto(GStrv) files = wire_unpack_words(json_object_get(setup, "files"));
    for (char **file = files; file && *file; file++) {
        g_autofree char *name = g_path_get_basename(*file);
        g_autofree char *target = g_build_filename(DEPLOYMENT_FILES, name, NULL);
        if (!upload_add(upload, *file, target, error))
            return false;
    }
    g_autofree char *archive = transfer_path(setup, "archive");
    if (archive && !upload_add(upload, archive, DEPLOYMENT_ARCHIVE, error))
        return false;
    transfer->engine_digest = digest(setup, upload->sources);
    /* An earlier courier may have sent parts of another version. */
    for (unsigned i = 0; upload->targets && i < upload->targets->len; i++) {
        g_autofree char *target = upload->targets->pdata[i];
        upload->targets->pdata[i] = g_build_filename(transfer->engine_digest, target, NULL);
    }
    return true;
}

static bool send_piece(struct transfer *transfer, GError **error)
{
    g_autoptr(GBytes) data = upload_read(&transfer->engine_files, error);
    return data && upload_send(&transfer->engine_files, transfer->link, transfer->name, data, error);
}

enum transfer_step engine_upload_advance(struct transfer *transfer, GError **error)
{
    const struct upload *upload = &transfer->engine_files;
    json_t *setup = json_object_get(json_object_get(transfer->order, "engine"), "setup");
    transfer->engine_ready = !is_needed(transfer->order, setup);
    if (transfer->engine_ready)
        return STEP_DONE;
    if (!transfer->engine_digest && !list_files(transfer, setup, error))
        return STEP_FAILED;
    bool sending = (upload->sent > 0 || upload->offset > 0) && !upload_is_done(upload);
    if (!sending) {
        json_t *request = json_pack("{ss ss sO ss sb}", "ask", "deploy", "name", transfer->name, "setup",
                                    setup, "digest", transfer->engine_digest, "sent", upload_is_done(upload));
        g_autoptr(json_t) reply = link_ask(transfer->link, request, NULL, NULL, error);
        if (!reply)
            return STEP_FAILED;
        const char *state = json_get_text(reply, "state");
        transfer->engine_ready = g_strcmp0(state, DEPLOYMENT_READY) == 0;
        if (g_strcmp0(state, DEPLOYMENT_ABSENT) != 0 || upload_is_done(upload))
            return STEP_DONE;
    }
    return send_piece(transfer, error) ? STEP_AGAIN : STEP_FAILED;
}
