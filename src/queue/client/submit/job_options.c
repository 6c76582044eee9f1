#include "src/queue/client/submit/job_options.h"

#include <inttypes.h>
#include <string.h>

#include "src/backends/names.h"
#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/client/cli.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/files.h"

#define MINUTE_US (60 * SECOND_US)

typedef bool option_fn(struct job_options *options, const char *value, GError **error);

static bool set_number(int *target, const char *value, int smallest, int largest, GError **error)
{
    gint64 number;
    if (!g_ascii_string_to_signed(value, 10, smallest, largest, &number, NULL))
        return error_set(error, "'%s' is not a whole number from %d to %d", value, smallest, largest);
    *target = (int)number;
    return true;
}

static bool set_text(char **target, const char *value)
{
    g_free(*target);
    *target = g_strdup(value);
    return true;
}

static bool set_cores(struct job_options *options, const char *value, GError **error)
{
    return set_number(&options->cores, value, 1, SPEC_MOST_CORES, error);
}

static bool set_priority(struct job_options *options, const char *value, GError **error)
{
    return set_number(&options->priority, value, -SPEC_LARGEST_PRIORITY, SPEC_LARGEST_PRIORITY, error);
}

static bool set_label(struct job_options *options, const char *value, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    if (!*valid || strlen(valid) > SPEC_LONGEST_LABEL)
        return error_set(error, "a label has 1 to %d bytes", SPEC_LONGEST_LABEL);
    return set_text(&options->label, valid);
}

static bool set_output(struct job_options *options, const char *value, GError **error)
{
    return spec_check_pattern(value, error) && set_text(&options->output, value);
}

static bool set_error(struct job_options *options, const char *value, GError **error)
{
    return spec_check_pattern(value, error) && set_text(&options->error, value);
}

static bool set_folder(struct job_options *options, const char *value, GError **error)
{
    return g_file_test(value, G_FILE_TEST_IS_DIR) ? set_text(&options->folder, value)
                                                  : error_set(error, "'%s' is not a folder", value);
}

static bool set_array(struct job_options *options, const char *value, GError **error)
{
    g_clear_pointer(&options->array, g_array_unref);
    options->array = ranges_parse_array(value, &options->array_limit, error);
    return options->array != NULL;
}

static bool add_after(struct job_options *options, const char *value, GError **error)
{
    return ranges_parse_ids(value, options->after, error);
}

static bool add_after_any(struct job_options *options, const char *value, GError **error)
{
    return ranges_parse_ids(value, options->after_any, error);
}

static bool set_hold(struct job_options *options, G_GNUC_UNUSED const char *value,
                     G_GNUC_UNUSED GError **error)
{
    options->hold = true;
    return true;
}

static bool set_slurm(struct job_options *options, G_GNUC_UNUSED const char *value,
                      G_GNUC_UNUSED GError **error)
{
    options->backend = BACKEND_SLURM;
    return true;
}

static bool set_local(struct job_options *options, G_GNUC_UNUSED const char *value,
                      G_GNUC_UNUSED GError **error)
{
    options->backend = BACKEND_LOCAL;
    return true;
}

static bool set_pool(struct job_options *options, G_GNUC_UNUSED const char *value,
                     G_GNUC_UNUSED GError **error)
{
    options->backend = BACKEND_SSH;
    return true;
}

/* It does not undo a --local or --slurm. */
static bool imply_pool(struct job_options *options)
{
    return options->backend || set_pool(options, NULL, NULL);
}

static bool set_whole_node(struct job_options *options, G_GNUC_UNUSED const char *value,
                           G_GNUC_UNUSED GError **error)
{
    options->cores = SPEC_MOST_CORES;
    return imply_pool(options);
}

/* Takes WORD. */
static bool add_for_pool(struct job_options *options, GPtrArray *list, char *word)
{
    g_ptr_array_add(list, word);
    return imply_pool(options);
}

static bool add_input(struct job_options *options, const char *value, GError **error)
{
    return *value ? add_for_pool(options, options->inputs, g_strdup(value))
                  : error_set(error, "the value is empty");
}

static bool add_fetch(struct job_options *options, const char *value, GError **error)
{
    if (!spec_check_pattern(value, error))
        return false;
    char *name = files_plain_name(value);
    return name ? add_for_pool(options, options->fetch, name)
                : error_set(error, "'%s' is not inside the job's folder; '*' names all that is", value);
}

static bool add_variable(struct job_options *options, const char *value, GError **error)
{
    if (!*value || *value == '=' || (!strchr(value, '=') && !g_getenv(value)))
        return error_set(error, "'%s' is neither NAME=VALUE nor a variable that is set", value);
    return add_for_pool(options, options->variables,
                        strchr(value, '=') ? g_strdup(value)
                                           : g_strconcat(value, "=", g_getenv(value), NULL));
}

/* Slurm judges the value. */
static bool set_for_slurm(struct job_options *options, char **target, const char *value, GError **error)
{
    options->backend = BACKEND_SLURM;
    return *value ? set_text(target, value) : error_set(error, "the value is empty");
}

static bool set_partition(struct job_options *options, const char *value, GError **error)
{
    return set_for_slurm(options, &options->partition, value, error);
}

static bool set_account(struct job_options *options, const char *value, GError **error)
{
    return set_for_slurm(options, &options->account, value, error);
}

static bool set_nodes(struct job_options *options, const char *value, GError **error)
{
    return set_for_slurm(options, &options->nodes, value, error);
}

static bool add_for_sbatch(struct job_options *options, const char *value, G_GNUC_UNUSED GError **error)
{
    g_ptr_array_add(options->sbatch_lines, g_strdup(value));
    return set_slurm(options, NULL, NULL);
}

static const struct option {
    const char *name;
    char letter;
    const char *argument; /* NULL for a switch */
    option_fn *set;
    const char *help; /* NULL for sbatch's name of another option */
} table[] = {
    {"cores", 'n', "N", set_cores, "Give the job N cores (as many as its mpirun has ranks, or 1)"},
    {"label", 'J', "TEXT", set_label, "Give the job a name"},
    {"output", 'o', "PATH", set_output, "Write its output here (yawatch-%j.%t.out, with id and attempt)"},
    {"error", 'e', "PATH", set_error, "Write its standard error here (with its output)"},
    {"chdir", 'D', "FOLDER", set_folder, "Run it in this folder (the current one)"},
    {"priority", 0, "N", set_priority, "Start it before jobs with a lower number (0)"},
    {"array", 'a', "INDICES", set_array, "Queue a job for each index, as in 1-10, 0-90:10 or 1-100%4"},
    {"after", 0, "IDS", add_after, "Run once these jobs have completed"},
    {"after-any", 0, "IDS", add_after_any, "Run once these jobs have ended in any way"},
    {"hold", 'H', NULL, set_hold, "Wait for yactl release"},
    {"slurm", 0, NULL, set_slurm, "Run it through Slurm; -p, -A, -N and --sbatch imply this"},
    {"local", 0, NULL, set_local, "Run it here, whatever the default is"},
    {"pool", 0, NULL, set_pool, "Run it on a machine added by yasetnode; the next four imply this"},
    {"input", 0, "PATH", add_input, "Take this file or folder along, as it is now"},
    {"fetch", 0, "GLOB", add_fetch, "Bring these files or folders home"},
    {"env", 0, "NAME[=VALUE]", add_variable, "Take this variable along"},
    {"whole-node", 0, NULL, set_whole_node, "Give it all the cores of its node"},
    {"partition", 'p', "NAME", set_partition, "Use this partition of Slurm"},
    {"account", 'A', "NAME", set_account, "Use this account of Slurm"},
    {"nodes", 'N', "N", set_nodes, "Ask Slurm for N nodes"},
    {"sbatch", 0, "OPTIONS", add_for_sbatch, "Pass options on to sbatch, as in --sbatch='--qos long'"},
    {"ntasks", 0, "N", set_cores, NULL},
    {"job-name", 0, "TEXT", set_label, NULL},
};

/* FLAG is "--name" or starts with "-L". */
static const struct option *find_option(const char *flag)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (flag[1] == '-' ? strcmp(flag + 2, table[i].name) == 0 : flag[1] == table[i].letter)
            return &table[i];
    return NULL;
}

static gboolean on_option(const char *flag, const char *value, void *options, GError **error)
{
    if (find_option(flag)->set(options, value, error))
        return TRUE;
    g_prefix_error(error, "%s: ", flag);
    return FALSE;
}

static GOptionContext *new_parser(struct job_options *options, bool command_line)
{
    GOptionEntry entries[G_N_ELEMENTS(table) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const struct option *row = &table[i];
        int flags = G_OPTION_FLAG_IN_MAIN | (row->argument ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG) |
                    (row->help ? 0 : G_OPTION_FLAG_HIDDEN);
        entries[i] = (GOptionEntry){row->name,         row->letter, flags,        G_OPTION_ARG_CALLBACK,
                                    (void *)on_option, row->help,   row->argument};
    }
    GOptionGroup *group =
        g_option_group_new("job", "Job options:", "Show the job options alone", options, NULL);
    g_option_group_add_entries(group, entries);
    GOptionContext *parser =
        command_line
            ? cli_new("yasub", "[--] COMMAND... | SCRIPT [ARGUMENT...]",
                      "Queues a job to run under yawatch, and prints its id. A SCRIPT may give any of these\n"
                      "options on lines that start with #YA. Defaults are in brackets.\n"
                      "\n"
                      "Examples:\n"
                      "  yasub -- mpirun -np 8 ./solver\n"
                      "  yasub --array 1-20 --stall 30m run.sh")
            : g_option_context_new(NULL);
    g_option_context_set_help_enabled(parser, command_line);
    g_option_context_add_group(parser, group);
    g_option_context_add_group(parser, settings_option_group(options->settings));
    return parser;
}

static bool takes_next_word(const char *flag)
{
    const struct option *option = find_option(flag);
    if (option)
        return option->argument && (flag[1] == '-' || !flag[2]);
    for (enum setting setting = 0; flag[1] == '-' && setting < SETTING_COUNT; setting++)
        if (strcmp(flag + 2, settings_name(setting)) == 0)
            return setting != SETTING_DRY_RUN && setting != SETTING_REQUEUE;
    return false;
}

/* GLib would take the job's own options for ours, or its "--" out of its command, and knows no -n4. */
static char **copy_options(char **words, GPtrArray *argv)
{
    for (; *words && **words == '-' && (*words)[1] && strcmp(*words, "--") != 0; words++) {
        const struct option *option = (*words)[1] == '-' ? NULL : find_option(*words);
        bool joined = option && option->argument && (*words)[2];
        g_ptr_array_add(argv, joined ? g_strndup(*words, 2) : g_strdup(*words));
        if (joined)
            g_ptr_array_add(argv, g_strdup(*words + 2));
        else if (takes_next_word(*words) && words[1])
            g_ptr_array_add(argv, g_strdup(*++words));
    }
    return words;
}

char **job_options_read(struct job_options *options, char **words, bool command_line, GError **error)
{
    g_autoptr(GOptionContext) parser = new_parser(options, command_line);
    GPtrArray *list = g_ptr_array_new();
    g_ptr_array_add(list, g_strdup("yasub"));
    char **rest = copy_options(words, list);
    g_ptr_array_add(list, NULL);
    g_auto(GStrv) argv = (char **)g_ptr_array_free(list, FALSE);
    if (!g_option_context_parse_strv(parser, &argv, error))
        return NULL;
    if (argv[1])
        error_set(error, "'%s' is not an option", argv[1]);
    return argv[1] ? NULL : rest;
}

bool job_options_read_script(struct job_options *options, const struct script *script, const char *path,
                             GError **error)
{
    for (unsigned i = 0; i < script->directives->len; i++) {
        struct script_directive directive = g_array_index(script->directives, struct script_directive, i);
        char **rest = job_options_read(options, directive.words, false, error);
        if (rest && *rest)
            error_set(error, "'%s' is not an option", *rest);
        if (!rest || *rest) {
            g_prefix_error(error, "%s:%d: ", path, directive.line);
            return false;
        }
    }
    return true;
}

static bool read_for_sbatch(struct job_options *options, const char *line, const char *origin, GError **error)
{
    if (sbatch_options_read(&options->sbatch, line, origin, error))
        return true;
    g_prefix_error(error, "%s: ", origin);
    return false;
}

bool job_options_read_batch_lines(struct job_options *options, const struct script *script, const char *path,
                                  const char *backend, GPtrArray *warnings, GError **error)
{
    bool is_for_slurm = g_strcmp0(backend, BACKEND_SLURM) == 0;
    for (unsigned i = 0; script && i < script->batch_lines->len; i++) {
        struct script_directive line = g_array_index(script->batch_lines, struct script_directive, i);
        g_autofree char *origin = g_strdup_printf("%s:%d: " SCRIPT_BATCH_MARK, path, line.line);
        if (!is_for_slurm) {
            g_ptr_array_add(
                warnings,
                g_strconcat(origin, " lines are ignored without --slurm; yasub reads #YA lines", NULL));
            break;
        }
        if (!read_for_sbatch(options, line.whole + strlen(SCRIPT_BATCH_MARK), origin, error))
            return false;
    }
    for (unsigned i = 0; i < options->sbatch_lines->len; i++)
        if (!read_for_sbatch(options, options->sbatch_lines->pdata[i], "--sbatch", error))
            return false;
    for (unsigned i = 0; i < options->sbatch.warnings->len; i++)
        g_ptr_array_add(warnings, g_strdup(options->sbatch.warnings->pdata[i]));
    return options->label || !options->sbatch.name || set_label(options, options->sbatch.name, error);
}

/* Ours come last, and so win. Slurm's limit leaves the supervisor the time to reap the job by its own, and a
 * minute more. */
GPtrArray *job_options_for_sbatch(const struct job_options *options, int tasks)
{
    const struct setting_value *values = options->settings->values;
    const char *const named[][2] = {
        {"partition", options->partition}, {"account", options->account}, {"nodes", options->nodes}};
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < options->sbatch.words->len; i++)
        g_ptr_array_add(words, g_strdup(options->sbatch.words->pdata[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (named[i][1])
            g_ptr_array_add(words, g_strdup_printf("--%s=%s", named[i][0], named[i][1]));
    if (tasks)
        g_ptr_array_add(words, g_strdup_printf("--ntasks=%d", tasks));
    int64_t limit_us = values[SETTING_TIME].number + values[SETTING_GRACE].number;
    if (values[SETTING_ON_STALL].texts->len > 0)
        limit_us += values[SETTING_ON_STALL_TIME].number;
    if (limit_us < DURATION_OFF)
        g_ptr_array_add(words,
                        g_strdup_printf("--time=%" PRId64, (limit_us + MINUTE_US - 1) / MINUTE_US + 1));
    return words;
}

void job_options_take_hook(struct job_options *options, struct spec *spec)
{
    struct settings *settings = options->settings;
    const char *command = settings_text(settings, SETTING_ON_END);
    if (settings->values[SETTING_ON_END].layer == LAYER_DEFAULT)
        return;
    json_decref(spec->on_end);
    spec->on_end = command ? json_pack("{so sI}", "command", wire_pack_bytes(command), "limit",
                                       (json_int_t)settings->values[SETTING_ON_STALL_TIME].number)
                           : NULL;
    settings->values[SETTING_ON_END].layer = LAYER_DEFAULT;
}

struct job_options *job_options_new(void)
{
    struct job_options *options = g_new(struct job_options, 1);
    *options = (struct job_options){settings_new(),
                                    .sbatch_lines = g_ptr_array_new_with_free_func(g_free),
                                    .sbatch = sbatch_options_new(),
                                    .after = ranges_new(),
                                    .after_any = ranges_new(),
                                    .inputs = g_ptr_array_new_with_free_func(g_free),
                                    .fetch = g_ptr_array_new_with_free_func(g_free),
                                    .variables = g_ptr_array_new_with_free_func(g_free)};
    return options;
}

void job_options_free(struct job_options *options)
{
    if (!options)
        return;
    settings_free(options->settings);
    g_free(options->label);
    g_free(options->output);
    g_free(options->error);
    g_free(options->folder);
    g_free(options->partition);
    g_free(options->account);
    g_free(options->nodes);
    g_ptr_array_unref(options->sbatch_lines);
    sbatch_options_clear(&options->sbatch);
    g_clear_pointer(&options->array, g_array_unref);
    g_ptr_array_unref(options->inputs);
    g_ptr_array_unref(options->fetch);
    g_ptr_array_unref(options->variables);
    g_array_unref(options->after);
    g_array_unref(options->after_any);
    g_free(options);
}
