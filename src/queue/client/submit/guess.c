#include "src/queue/client/submit/guess.h"

#include <string.h>

#include "src/queue/protocol/spec.h"

bool guess_is_mpirun(const char *word)
{
    static const char *const names[] = {"mpirun", "mpiexec", "orterun", "prterun"};
    const char *name = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_has_prefix(name, names[i]) && strchr(".", name[strlen(names[i])]))
            return !g_str_has_suffix(name, ".log") && !g_str_has_suffix(name, ".out");
    return false;
}

static bool is_count_flag(const char *word)
{
    static const char *const flags[] = {"-np", "-n", "--np", "--n", "-c", NULL};
    return g_strv_contains(flags, word);
}

/* WORDS follow a launcher. Each of its programs, which colons part, has a count of its own. */
static int64_t count_ranks(char **words)
{
    int64_t total = 0;
    int64_t ranks = SPEC_MOST_CORES;
    int values = 0; /* that the latest flag may still take */
    bool in_program = false;
    for (; *words; words++) {
        if (strcmp(*words, ":") == 0) {
            total += ranks;
            ranks = SPEC_MOST_CORES;
            in_program = false;
        } else if (!in_program && is_count_flag(*words) && words[1]) {
            g_ascii_string_to_signed(*++words, 10, 1, SPEC_MOST_CORES, &ranks, NULL);
            values = 0;
        } else if (**words == '-') {
            values = g_str_has_suffix(*words, "mca") || g_str_has_suffix(*words, "env") ? 2 : 1;
        } else if (values-- <= 0) {
            in_program = true;
        }
    }
    return total + ranks;
}

static int64_t guess_for_command(char *command)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (char *word; (word = strsep(&command, " \t'\"")) && *word != '#';)
        if (*word)
            g_ptr_array_add(list, word);
    g_ptr_array_add(list, NULL);
    /* A launcher with no program after it is only being named, as in `which mpirun`. */
    for (char **word = (char **)list->pdata; *word; word++)
        if (guess_is_mpirun(*word) && word[1] && strcmp(word[1], "--version") != 0)
            return count_ranks(word + 1);
    return 1;
}

int guess_cores(const char *text, size_t size)
{
    g_autofree char *copy = g_strndup(text, size);
    for (char *joint = copy; (joint = strstr(joint, "\\\n"));)
        joint[0] = joint[1] = ' ';
    int64_t cores = 1;
    for (char *lines = copy, *line; (line = strsep(&lines, "\n"));) {
        if (line[strspn(line, " \t")] == '#')
            continue;
        for (char *command; (command = strsep(&line, ";&|()`>"));) {
            int64_t ranks = guess_for_command(command);
            cores = MAX(cores, ranks);
        }
    }
    return (int)MIN(cores, SPEC_MOST_CORES);
}
