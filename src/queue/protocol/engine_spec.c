#include "src/queue/protocol/engine_spec.h"

#include "src/queue/protocol/wire.h"

static json_t *local_path(const struct engine *engine, const char *name)
{
    if (!name || g_path_is_absolute(name))
        return wire_pack_bytes(name);
    g_autofree char *path = g_build_filename(engine->local_folder, name, NULL);
    return wire_pack_bytes(path);
}

json_t *engine_spec_pack(const struct engine *engine)
{
    json_t *files = json_array();
    for (char **file = engine->deploy_local_files; *file; file++)
        json_array_append_new(files, local_path(engine, *file));
    json_t *setup = json_pack("{so so so so so}", "folder", json_text(engine->remote_folder), "packages",
                              wire_pack_words(engine->platform_packages), "files", files, "archive",
                              local_path(engine, engine->deploy_local_archive), "url",
                              json_text(engine->deploy_remote_archive));
    return json_pack("{so so so so so so so si si so}", "name", json_text(engine->name), "spawn",
                     json_text(engine->spawn), "inputs", wire_pack_words(engine->input_files), "outputs",
                     wire_pack_words(engine->output_files), "platforms", wire_pack_words(engine->platforms),
                     "check_pname", json_text(engine->check_pname), "check_cmd", json_text(engine->check_cmd),
                     "check_cmd_code", engine->check_cmd_code, "sleep_interval", engine->sleep_interval,
                     "setup", setup);
}

char *engine_spec_path(const json_t *setup)
{
    const char *folder = json_get_text(setup, "folder") ? json_get_text(setup, "folder") : "";
    if (g_path_is_absolute(folder))
        return g_strdup(folder);
    return g_build_filename(g_get_home_dir(), folder + g_str_has_prefix(folder, "~/"), NULL);
}
