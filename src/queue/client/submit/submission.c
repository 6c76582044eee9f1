#include "src/queue/client/submit/submission.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/backends/names.h"
#include "src/base/error.h"
#include "src/base/inheritance.h"
#include "src/base/settings_file.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/submit/guess.h"
#include "src/queue/client/submit/job_options.h"
#include "src/queue/client/submit/script.h"
#include "src/queue/client/submit/staging.h"
#include "src/queue/protocol/environment.h"
#include "src/queue/protocol/spec.h"
#include "src/queue/protocol/wire.h"
#include "src/record/verdict.h"

#define DEFAULT_OUTPUT "yawatch-%j.%t.out"
#define DEFAULT_RETRIES 2
#define STANDARD_INPUT "-"

struct submission {
    struct job_options *options;
    struct script *script; /* or NULL */
    struct spec spec;
    bool for_pool;
    GPtrArray *warnings;
    int status; /* for a failure */
};

/* A file here that happens to have a command's name is not taken for a script. */
static bool names_script(const char *word)
{
    if (strcmp(word, STANDARD_INPUT) == 0)
        return true;
    if (!script_is_one(word))
        return false;
    g_autofree char *command = strchr(word, '/') ? NULL : g_find_program_in_path(word);
    return !command;
}

static bool read_directives(struct submission *submission, const char *path, GError **error)
{
    const struct script *script = submission->script;
    if (!job_options_read_script(submission->options, script, path, error))
        return false;
    for (unsigned i = 0; i < script->warnings->len; i++)
        g_ptr_array_add(submission->warnings, g_strdup(script->warnings->pdata[i]));
    return true;
}

static bool read_words(struct submission *submission, char **words, GError **error)
{
    char **rest = job_options_read(submission->options, words, true, error);
    if (!rest)
        return false;
    bool literal = g_strcmp0(*rest, "--") == 0;
    submission->spec.command = g_strdupv(rest + literal);
    if (!rest[literal])
        return error_set(error, "no command or script; see yasub --help");
    if (!literal && !staging_check_words(words, rest, error))
        return false;
    if (literal || !names_script(*rest))
        return true;
    /* The command line beats the script's lines, so it is read again after them. */
    job_options_free(submission->options);
    submission->options = job_options_new();
    submission->script = script_read(*rest, error);
    if (!submission->script)
        return false;
    submission->spec.interpreter = g_strdupv(submission->script->interpreter);
    return read_directives(submission, *rest, error) &&
           job_options_read(submission->options, words, true, error);
}

static bool settle_backend(struct submission *submission, GError **error)
{
    struct job_options *options = submission->options;
    g_autofree char *usual = options->backend ? NULL : staging_default_backend();
    if (g_strcmp0(usual, BACKEND_SSH) == 0)
        options->backend = BACKEND_SSH;
    if (!job_options_read_batch_lines(options, submission->script, submission->spec.command[0],
                                      options->backend ? options->backend : usual, submission->warnings,
                                      error))
        return false;
    submission->for_pool = g_strcmp0(options->backend, BACKEND_SSH) == 0;
    if (submission->for_pool &&
        (options->partition || options->account || options->nodes || options->sbatch_lines->len))
        return error_set(error, "-p, -A, -N and --sbatch are for Slurm, and not for the pool");
    return submission->for_pool ||
           options->inputs->len + options->fetch->len + options->variables->len == 0 ||
           error_set(error, "--input, --fetch and --env are for the pool alone");
}

/* The queue reruns and reports, so the supervisor is told to do neither. */
static bool settle_settings(struct submission *submission, GError **error)
{
    struct settings *settings = submission->options->settings;
    struct spec *spec = &submission->spec;
    if (!settings_file_load(settings, spec->command, submission->warnings, error))
        return false;
    const struct setting_value *retries = &settings->values[SETTING_RETRIES];
    spec->retries = retries->layer == LAYER_DEFAULT ? DEFAULT_RETRIES : (int)retries->number;
    spec->report = g_strdup(settings_text(settings, SETTING_REPORT));
    if (spec->report && !spec_check_pattern(spec->report, error))
        return false;
    settings_set(settings, SETTING_RETRIES, "0", LAYER_FLAG, "flag", NULL);
    settings_set(settings, SETTING_REPORT, "", LAYER_FLAG, "flag", NULL);
    job_options_take_hook(submission->options, spec);
    if (submission->for_pool)
        staging_carry_settings(settings);
    GPtrArray *flags = g_ptr_array_new();
    settings_append_flags(settings, flags);
    g_ptr_array_add(flags, NULL);
    spec->flags = (char **)g_ptr_array_free(flags, FALSE);
    return true;
}

static char *in_folder(const char *folder, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

static bool describe_process(struct submission *submission, GError **error)
{
    const struct job_options *options = submission->options;
    struct spec *spec = &submission->spec;
    g_autofree char *here = get_current_dir_name();
    if (!here)
        return error_from_errno(error, "cannot tell the current folder");
    spec->folder = options->folder ? in_folder(here, options->folder) : g_strdup(here);
    spec->output = g_strdup(options->output ? options->output : DEFAULT_OUTPUT);
    spec->error = g_strdup(options->error);
    if (submission->script && strcmp(spec->command[0], STANDARD_INPUT) != 0)
        spec->script_path = in_folder(here, spec->command[0]);
    spec->limits = inheritance_read_limits();
    spec->umask = (int)umask(0);
    umask((mode_t)spec->umask);
    return true;
}

static bool check_output(const struct spec *spec, const char *pattern, GError **error)
{
    if (!pattern)
        return true;
    g_autofree char *path = in_folder(spec->folder, pattern);
    g_autofree char *folder = g_path_get_dirname(path);
    const char *mark = strchr(pattern, '%');
    if (!mark && (g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR)))
        return error_set(error, "cannot write the job's output to %s: it is a folder", path);
    if (!mark && access(path, F_OK) == 0)
        return access(path, W_OK) == 0 ||
               error_from_errno(error, "cannot write the job's output to %s", path);
    bool folder_is_known = !mark || !strchr(mark, '/');
    return !folder_is_known || access(folder, W_OK | X_OK) == 0 ||
           error_from_errno(error, "cannot write the job's output in %s", folder);
}

static bool check_program(struct submission *submission, GError **error)
{
    const struct spec *spec = &submission->spec;
    const char *program = submission->script ? spec->interpreter[0] : spec->command[0];
    g_autofree char *path =
        strchr(program, '/') ? in_folder(spec->folder, program) : g_find_program_in_path(program);
    if (path && script_has_crlf_interpreter(path)) {
        submission->status = EXIT_CANNOT_EXECUTE;
        return error_set(error,
                         "%s: has CRLF line ends; convert it with dos2unix, or submit it as a script, "
                         "without --",
                         program);
    }
    if (path && access(path, X_OK) == 0 && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    bool present = path && access(path, F_OK) == 0;
    submission->status = present ? EXIT_CANNOT_EXECUTE : EXIT_NOT_FOUND;
    error_set(error, "%s: %s", program,
              present ? "not executable"
              : path  ? "no such file"
                      : "command not found");
    if (submission->script)
        g_prefix_error(error, "%s:%d: ", spec->command[0], submission->script->interpreter_line);
    return false;
}

static bool check_can_run(struct submission *submission, GError **error)
{
    const struct job_options *options = submission->options;
    const struct spec *spec = &submission->spec;
    /* What is missing now may be made by the jobs before it, or by the user while it is held. */
    if (options->hold || options->after->len > 0 || options->after_any->len > 0)
        return true;
    return (submission->for_pool || check_program(submission, error)) &&
           check_output(spec, spec->output, error) && check_output(spec, spec->error, error) &&
           check_output(spec, spec->report, error);
}

static bool oversubscribes(const char *text, size_t size)
{
    g_autofree char *lower = g_ascii_strdown(text, (gssize)size);
    return strstr(lower, "oversubscribe") != NULL;
}

/* CROWDED gets whether the job allows more ranks than cores. */
static int guess_for_job(const struct submission *submission, const char *command_line, bool *crowded)
{
    const struct spec *spec = &submission->spec;
    g_autofree char *program = in_folder(spec->folder, spec->command[0]);
    bool in_place = !submission->script && strchr(spec->command[0], '/') && script_is_one(program);
    g_autoptr(Script) read = in_place ? script_read(program, NULL) : NULL;
    const struct script *script = read ? read : submission->script;
    int cores = guess_cores(command_line, strlen(command_line));
    int in_script =
        script ? guess_cores(g_bytes_get_data(script->text, NULL), g_bytes_get_size(script->text)) : 1;
    *crowded =
        oversubscribes(command_line, strlen(command_line)) ||
        (script && oversubscribes(g_bytes_get_data(script->text, NULL), g_bytes_get_size(script->text)));
    return cores > 1 ? cores : in_script;
}

static int settle_cores(const struct submission *submission, const char *command_line)
{
    bool crowded;
    int asked = submission->options->cores;
    int ranks = guess_for_job(submission, command_line, &crowded);
    const char *policy = g_getenv("PRTE_MCA_rmaps_default_mapping_policy");
    crowded |=
        g_getenv("OMPI_MCA_rmaps_base_oversubscribe") || (policy && oversubscribes(policy, strlen(policy)));
    if (asked && asked < ranks && ranks < SPEC_MOST_CORES && !crowded)
        g_ptr_array_add(
            submission->warnings,
            g_strdup_printf("the job starts %d ranks, but -n gives it %d core%s; Open MPI refuses "
                            "that without --oversubscribe",
                            ranks, asked, asked == 1 ? "" : "s"));
    return asked ? asked : ranks;
}

static json_t *default_label(const char *program)
{
    g_autofree char *name = g_path_get_basename(strcmp(program, STANDARD_INPUT) == 0 ? "stdin" : program);
    /* A byte that is not UTF-8 grows to three. */
    name[MIN(strlen(name), SPEC_LONGEST_LABEL / 3)] = '\0';
    return json_text(name);
}

static bool check_spares_program(const struct submission *submission, GError **error)
{
    const struct spec *spec = &submission->spec;
    const char *name = spec->command[0];
    g_autofree char *program = submission->script ? g_strdup(name) : in_folder(spec->folder, name);
    struct stat own;
    if ((!submission->script && !strchr(name, '/')) || stat(program, &own) != 0 || !S_ISREG(own.st_mode))
        return true;
    g_autoptr(json_t) label = default_label(name);
    struct spec_marks marks = {.label = submission->options->label ? submission->options->label
                                                                   : json_string_value(label)};
    const char *patterns[] = {spec->output, spec->error, spec->report};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        g_autofree char *path = spec_expand(spec, patterns[i], &marks);
        struct stat written;
        if (path && stat(path, &written) == 0 && written.st_dev == own.st_dev && written.st_ino == own.st_ino)
            return error_set(error, "the job's output would overwrite %s itself", name);
    }
    return true;
}

static GBytes *job_environment(const struct submission *submission)
{
    if (submission->for_pool)
        return staging_environment(submission->options);
    g_auto(GStrv) environment = environment_outside_job(g_get_environ());
    if (submission->options->folder)
        environment = g_environ_setenv(environment, "PWD", submission->spec.folder, TRUE);
    return environment_pack(environment);
}

static json_t *build_request(struct submission *submission, GError **error)
{
    const struct job_options *options = submission->options;
    g_autoptr(GBytes) environment = job_environment(submission);
    g_autofree char *command_line = g_strjoinv(" ", submission->spec.command);
    if (g_bytes_get_size(environment) > SPEC_LARGEST_PART || strlen(command_line) > SPEC_LARGEST_PART) {
        error_set(error, "the %s is larger than 1 MiB",
                  strlen(command_line) > SPEC_LARGEST_PART ? "command line" : "environment");
        return NULL;
    }
    if (submission->for_pool &&
        !staging_prepare(options, submission->script != NULL, &submission->spec, submission->warnings, error))
        return NULL;
    int cores = settle_cores(submission, command_line);
    bool is_good_guess = cores > 1 && cores < SPEC_MOST_CORES && !options->sbatch.counts_tasks;
    int tasks = options->cores || is_good_guess ? cores : 0;
    GPtrArray *batch_options = job_options_for_sbatch(options, tasks);
    g_ptr_array_add(batch_options, NULL);
    submission->spec.batch_options = (char **)g_ptr_array_free(batch_options, FALSE);
    json_t *indices = json_array();
    for (unsigned i = 0; options->array && i < options->array->len; i++)
        json_array_append_new(indices, json_integer(g_array_index(options->array, int, i)));
    return json_pack("{so so so so si sb si sb so si so so si ss? so}", "spec", spec_pack(&submission->spec),
                     "environment", wire_pack_blob(environment), "script",
                     wire_pack_blob(submission->script ? submission->script->text : NULL), "label",
                     options->label ? json_text(options->label) : default_label(submission->spec.command[0]),
                     "cores", cores, "cores_guessed", !options->cores, "priority", options->priority, "hold",
                     options->hold, "array", indices, "array_limit", options->array_limit, "after",
                     ranges_pack(options->after), "after_any", ranges_pack(options->after_any), "tasks",
                     tasks, "backend", options->backend, "ssh_agent",
                     wire_pack_bytes(submission->for_pool ? g_getenv("SSH_AUTH_SOCK") : NULL));
}

json_t *submission_prepare(char **words, GPtrArray *warnings, int *status, GError **error)
{
    struct submission submission = {job_options_new(), .warnings = warnings, .status = EXIT_USAGE};
    json_t *request = NULL;
    if (read_words(&submission, words, error) && settle_backend(&submission, error) &&
        settle_settings(&submission, error)) {
        submission.status = EXIT_REFUSED;
        if (describe_process(&submission, error) && check_spares_program(&submission, error) &&
            check_can_run(&submission, error))
            request = build_request(&submission, error);
    }
    *status = submission.status;
    job_options_free(submission.options);
    script_free(submission.script);
    spec_clear(&submission.spec);
    return request;
}
