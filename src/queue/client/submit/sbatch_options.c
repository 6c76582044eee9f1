#include "src/queue/client/submit/sbatch_options.h"

#include <string.h>

#include "src/base/error.h"

#define MOST_OPTIONS 1000
#define NOT_ONE_JOB "the queue submits one job, and follows it itself"

static const struct clash {
    const char *name;
    char letter;
    const char *why;
} clashes[] = {
    {"array", 'a',
     "give --array to yasub or on a #YA line, and use $YAWATCH_ARRAY_INDEX for $SLURM_ARRAY_TASK_ID"},
    {"output", 'o', "give --output to yasub, or on a #YA line"},
    {"error", 'e', "give --error to yasub, or on a #YA line"},
    {"chdir", 'D', "give --chdir to yasub, or on a #YA line"},
    {"requeue", 0, "the queue reruns the job; see --retries"},
    {"open-mode", 0, "the queue keeps the output of every attempt"},
    {"export", 0, "the job gets the environment that yasub has"},
    {"export-file", 0, "the job gets the environment that yasub has"},
    {"clusters", 'M', "the queue follows jobs on one cluster"},
    {"cluster", 0, "the queue follows jobs on one cluster"},
    {"wait", 'W', NOT_ONE_JOB},
    {"wrap", 0, NOT_ONE_JOB},
    {"test-only", 0, NOT_ONE_JOB},
    {"quiet", 'Q', NOT_ONE_JOB},
    {"help", 'h', NOT_ONE_JOB},
    {"usage", 0, NOT_ONE_JOB},
    {"version", 'V', NOT_ONE_JOB},
};

struct sbatch_options sbatch_options_new(void)
{
    return (struct sbatch_options){.words = g_ptr_array_new_with_free_func(g_free),
                                   .warnings = g_ptr_array_new_with_free_func(g_free)};
}

void sbatch_options_clear(struct sbatch_options *options)
{
    g_ptr_array_unref(options->words);
    g_ptr_array_unref(options->warnings);
    g_free(options->name);
}

/* sbatch takes any start of a long option's name that fits no other. */
static bool names(const char *word, const char *name, char letter)
{
    size_t length = strcspn(word + 2, "=");
    return word[1] == '-' ? length > 0 && strncmp(word + 2, name, length) == 0 : word[1] == letter;
}

static const char *value_of(const char *word)
{
    return word[1] != '-' ? word + 2 : strchr(word, '=') ? strchr(word, '=') + 1 : "";
}

static void add(struct sbatch_options *options, const char *word, const char *origin)
{
    for (size_t i = 0; i < G_N_ELEMENTS(clashes); i++) {
        if (names(word, clashes[i].name, clashes[i].letter)) {
            g_ptr_array_add(options->warnings,
                            g_strdup_printf("%s %.200s is dropped: %s", origin, word, clashes[i].why));
            return;
        }
    }
    /* The queue finds its jobs in Slurm by names of its own. */
    if (names(word, "job-name", 'J')) {
        g_free(options->name);
        options->name = g_strdup(value_of(word));
        return;
    }
    if (names(word, "dependency", 'd'))
        g_ptr_array_add(options->warnings, g_strdup_printf("%s %.200s means Slurm's own ids, and singleton "
                                                           "has no effect; for the queue's jobs, use --after",
                                                           origin, word));
    options->counts_tasks |= g_str_has_prefix(word, "--nt") || word[1] == 'n';
    g_ptr_array_add(options->words, g_strdup(word));
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && strcmp(word, "--") != 0;
}

bool sbatch_options_read(struct sbatch_options *options, const char *line, const char *origin, GError **error)
{
    /* GLib takes a # for a comment only after a space. */
    g_autofree char *spaced = g_strdelimit(g_strconcat("sbatch ", line, NULL), "\t", ' ');
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(spaced, NULL, &words, NULL))
        return error_set(error, "it has an open quote, or ends in a backslash");
    for (char **word = words + 1; *word; word++) {
        if (strcmp(*word, "hetjob") == 0 || strcmp(*word, "packjob") == 0)
            return error_set(error, "the queue cannot submit a heterogeneous job");
        /* sbatch would take it for the script. */
        if (!is_option(*word))
            return error_set(error, "'%.200s' is not an option", *word);
        if (options->words->len + options->warnings->len == MOST_OPTIONS)
            return error_set(error, "more than %d options for sbatch", MOST_OPTIONS);
        bool is_long = (*word)[1] == '-';
        bool takes_next = word[1] && !is_option(word[1]) && (is_long ? !strchr(*word, '=') : !(*word)[2]);
        g_autofree char *joined =
            g_strconcat(*word, takes_next && is_long ? "=" : "", takes_next ? word[1] : "", NULL);
        word += takes_next;
        add(options, joined, origin);
    }
    return true;
}
