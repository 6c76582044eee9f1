#include "src/queue/client/submit/revision.h"

#include <inttypes.h>
#include <string.h>

#include "src/base/error.h"
#include "src/base/text.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/client.h"
#include "src/queue/client/submit/guess.h"
#include "src/queue/client/submit/job_options.h"
#include "src/queue/client/submit/script.h"
#include "src/queue/protocol/spec.h"
#include "src/queue/protocol/wire.h"

struct revising {
    bool takes_script;
    char **options;
    GHashTable *warned; /* the paths */
    int64_t last_submission;
    json_t *revisions;
    GError *error;
};

static void warn(const char *message)
{
    text_complain(g_get_prgname(), "%s", message);
}

static char *script_path(const struct spec *spec)
{
    const char *name = spec->command[0];
    /* Older releases did not store the path. */
    return spec->script_path          ? g_strdup(spec->script_path)
           : strcmp(name, "-") == 0   ? NULL
           : g_path_is_absolute(name) ? g_strdup(name)
                                      : g_build_filename(spec->folder, name, NULL);
}

static GHashTable *lines_of(GBytes *text)
{
    GHashTable *lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *copy = g_strndup(g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    for (char *rest = copy; rest;)
        g_hash_table_add(lines, g_strdup(g_strstrip(strsep(&rest, "\n"))));
    return lines;
}

/* A line that has stayed may have been overruled on yasub's command line, so only new ones count. */
static void drop_old_lines(struct script *script, GBytes *old_text)
{
    g_autoptr(GHashTable) old = lines_of(old_text);
    GArray *lists[] = {script->directives, script->batch_lines};
    for (size_t k = 0; k < G_N_ELEMENTS(lists); k++)
        for (unsigned i = lists[k]->len; i-- > 0;)
            if (g_hash_table_contains(old, g_array_index(lists[k], struct script_directive, i).whole))
                g_array_remove_index(lists[k], i);
}

static unsigned count_lines(const struct script *script)
{
    return script->directives->len + script->batch_lines->len;
}

/* Only options can be added to a stored job, so a line that was removed goes on as it was. */
static void warn_of_removed_lines(const struct script *script, GBytes *old_text, const char *path)
{
    g_autoptr(Script) old =
        script_parse(path, g_bytes_get_data(old_text, NULL), g_bytes_get_size(old_text), NULL);
    if (old && count_lines(old) > count_lines(script))
        text_complain(g_get_prgname(),
                      "%s has fewer #YA or #SBATCH lines than before. Their options still hold; to be rid of "
                      "them, submit the job anew",
                      path);
}

static int guess_for(GBytes *text)
{
    return guess_cores(g_bytes_get_data(text, NULL), g_bytes_get_size(text));
}

/* A job that has just the cores which its old script suggested follows its new one. 0 for no change. */
static int guess_cores_anew(const json_t *source, GBytes *old_text, const struct script *script)
{
    int cores = guess_for(script->text);
    return wire_integer(source, "cores") == guess_for(old_text) && cores != guess_for(old_text) &&
                   cores < SPEC_MOST_CORES
               ? cores
               : 0;
}

static void append_words(char ***words, const GPtrArray *more)
{
    GPtrArray *all = g_ptr_array_new();
    for (char **word = *words; word && *word; word++)
        g_ptr_array_add(all, *word);
    for (unsigned i = 0; i < more->len; i++)
        g_ptr_array_add(all, g_strdup(more->pdata[i]));
    g_ptr_array_add(all, NULL);
    g_free(*words);
    *words = (char **)g_ptr_array_free(all, FALSE);
}

static void replace_text(char **target, const char *text)
{
    if (!text)
        return;
    g_free(*target);
    *target = g_strdup(text);
}

static const char *unchangeable_option(const struct job_options *options, const json_t *source)
{
    bool moves = options->backend && g_strcmp0(options->backend, json_get_text(source, "backend")) != 0;
    return options->array                                   ? "--array"
           : options->after->len || options->after_any->len ? "--after"
           : options->folder                                ? "--chdir"
           : options->label                                 ? "--label"
           : options->hold                                  ? "--hold"
           : options->priority                              ? "--priority"
           : options->inputs->len || options->fetch->len    ? "--input or --fetch"
           : options->variables->len                        ? "--env"
           : moves                                          ? "where it runs"
                                                            : NULL;
}

/* What comes later wins, for the supervisor and for sbatch alike. */
static void apply_options(struct spec *spec, struct job_options *options)
{
    struct settings *settings = options->settings;
    if (settings->values[SETTING_RETRIES].layer == LAYER_FLAG)
        spec->retries = (int)settings->values[SETTING_RETRIES].number;
    replace_text(&spec->report, settings_text(settings, SETTING_REPORT));
    replace_text(&spec->output, options->output);
    replace_text(&spec->error, options->error);
    job_options_take_hook(options, spec);
    settings->values[SETTING_RETRIES].layer = settings->values[SETTING_REPORT].layer = LAYER_DEFAULT;
    g_autoptr(GPtrArray) flags = g_ptr_array_new_with_free_func(g_free);
    settings_append_flags(settings, flags);
    append_words(&spec->flags, flags);
    g_autoptr(GPtrArray) batch_options = job_options_for_sbatch(options, options->cores);
    append_words(&spec->batch_options, batch_options);
}

static bool read_new_options(struct job_options *options, const struct script *script, const char *path,
                             const json_t *source, char **words, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    if (script && !job_options_read_script(options, script, path, error))
        return false;
    char **rest = job_options_read(options, words, false, error);
    if (!rest || (*rest && !error_set(error, "'%s' is not an option", *rest)))
        return false;
    if (!job_options_read_batch_lines(options, script, path, json_get_text(source, "backend"), warnings,
                                      error))
        return false;
    const char *fixed = unchangeable_option(options, source);
    if (fixed)
        return error_set(error, "a rerun cannot change %s; submit the job anew", fixed);
    for (unsigned i = 0; i < warnings->len; i++)
        warn(warnings->pdata[i]);
    return true;
}

static void warn_of_change(struct revising *revising, const char *path, int64_t id)
{
    if (!g_hash_table_add(revising->warned, g_strdup(path)))
        return;
    g_autofree char *message =
        g_strdup_printf("%s has changed since job %" PRId64
                        " was submitted; the rerun uses the old copy. --new-script takes the new one",
                        path, id);
    warn(message);
}

static bool revise(struct revising *revising, const json_t *source, GError **error)
{
    int64_t id = wire_integer(source, "id");
    g_auto(Spec) spec = {0};
    if (!spec_unpack(json_object_get(source, "spec"), &spec, error))
        return false;
    g_autoptr(GBytes) old_text = wire_unpack_blob(json_object_get(source, "script"));
    g_autofree char *path = old_text ? script_path(&spec) : NULL;
    if (revising->takes_script && old_text && !path)
        return error_set(error, "the script of job %" PRId64 " came from standard input; submit it anew", id);
    bool is_wanted = path && (revising->takes_script || g_file_test(path, G_FILE_TEST_IS_REGULAR));
    g_autoptr(Script) script = is_wanted ? script_read(path, revising->takes_script ? error : NULL) : NULL;
    if (is_wanted && !script && revising->takes_script)
        return false;
    bool has_changed = is_wanted && (!script || !g_bytes_equal(script->text, old_text));
    if (has_changed && !revising->takes_script)
        warn_of_change(revising, path, id);
    if (!has_changed || !revising->takes_script)
        g_clear_pointer(&script, script_free);
    if (!script && !*revising->options)
        return true;
    if (script) {
        warn_of_removed_lines(script, old_text, path);
        drop_old_lines(script, old_text);
        g_strfreev(spec.interpreter);
        spec.interpreter = g_strdupv(script->interpreter);
    }
    g_autoptr(JobOptions) options = job_options_new();
    if (!read_new_options(options, script, path, source, revising->options, error))
        return false;
    if (script && !options->cores && !options->sbatch.counts_tasks)
        options->cores = guess_cores_anew(source, old_text, script);
    apply_options(&spec, options);
    json_array_append_new(revising->revisions,
                          json_pack("{sI so so si}", "id", (json_int_t)id, "spec", spec_pack(&spec), "script",
                                    wire_pack_blob(script ? script->text : old_text), "cores",
                                    options->cores));
    return true;
}

static void on_sources(const json_t *reply, void *context)
{
    struct revising *revising = context;
    const json_t *sources = json_object_get(reply, "sources");
    for (size_t i = 0; !revising->error && i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        /* An array may be cut by the end of a page. */
        if (wire_integer(source, "submission") != revising->last_submission)
            revise(revising, source, &revising->error);
        revising->last_submission = wire_integer(source, "submission");
    }
}

bool revision_apply(const json_t *request, bool takes_script, char **options, GError **error)
{
    g_autoptr(GHashTable) warned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(json_t) revisions = json_array();
    g_autoptr(json_t) question = json_deep_copy(request);
    struct revising revising = {takes_script, options, warned, .revisions = revisions};
    /* A queue of an older release cannot tell, which must not stop a plain rerun. */
    bool is_plain = !takes_script && !*options;
    g_autoptr(json_t) remarks =
        client_ask_pages("sources", question, on_sources, &revising, is_plain ? NULL : error);
    if (remarks && revising.error)
        g_propagate_error(error, g_steal_pointer(&revising.error));
    g_clear_error(&revising.error);
    if (*error || !remarks)
        return !*error;
    for (size_t i = 0; i < json_array_size(revisions); i++) {
        g_autoptr(json_t) reply = client_ask("revise", json_array_get(revisions, i), error);
        if (!reply)
            return false;
    }
    return true;
}
