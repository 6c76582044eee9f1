#include "src/queue/client/submit/script.h"

#include <string.h>

#include "src/queue/client/submit/guess.h"
#include "src/queue/client/submit/job_options.h"
#include "src/queue/protocol/spec.h"
#include "tests/unit/unit.h"

/* "INTERPRETER|WORD|WORD;WORD|WORD", or the error. */
static char *summarize(const char *text, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Script) script = script_parse("job", text, size, &error);
    if (!script)
        return g_strdup(error->message);
    g_autofree char *interpreter = g_strjoinv("|", script->interpreter);
    GString *summary = g_string_new(interpreter);
    for (unsigned i = 0; i < script->directives->len; i++) {
        g_autofree char *words =
            g_strjoinv("|", g_array_index(script->directives, struct script_directive, i).words);
        g_string_append_printf(summary, ";%s", words);
    }
    for (unsigned i = 0; i < script->warnings->len; i++)
        g_string_append_printf(summary, " [%s]", (char *)script->warnings->pdata[i]);
    return g_string_free(summary, FALSE);
}

#define ASSERT_SCRIPT(text, expected)                                                                        \
    do {                                                                                                     \
        g_autofree char *summary = summarize(text, sizeof(text) - 1);                                        \
        ASSERT_TEXT(summary, expected);                                                                      \
    } while (0)

TEST(the_header_gives_the_interpreter_and_the_options)
{
    ASSERT_SCRIPT("#!/usr/bin/env  bash -e\n#YA -J 'a b'\t# why\n#YAML\n# YA -n 9\n#YA -n 2\nrun\n",
                  "/usr/bin/env|bash -e;-J|a b;-n|2");
    ASSERT_SCRIPT("run", "/bin/sh");
}

TEST(lines_that_have_no_effect_are_pointed_out)
{
    ASSERT_SCRIPT("run\n#YA -n 2\n#YA -n 3\n",
                  "/bin/sh [job:2: #YA lines after the first command are ignored]");
    ASSERT_SCRIPT("#SBATCH -n 2\n #SBATCH -n 3\nrun\n",
                  "/bin/sh [job:2: #SBATCH counts only in capitals, and at the start of a line]");
}

TEST(what_cannot_be_read_is_named_with_its_line)
{
    ASSERT_SCRIPT("\n#YA -J 'a\nrun\n", "job:2: this #YA line has an open quote, or ends in a backslash");
    ASSERT_SCRIPT("#YA\xc2\xa0-n 2\nrun\n", "job:1: this #YA line has a no-break space; type a plain one");
    ASSERT_SCRIPT("#!\nrun\n", "job:1: #! names no interpreter");
    ASSERT_SCRIPT("\xff\xfe#\0!\0", "job: saved as UTF-16; save it as UTF-8");
    ASSERT_SCRIPT("#!/bin/sh\n", "job: the script has no commands");
}

TEST(how_a_script_was_saved_changes_nothing)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    const char *lines[][2] = {{"#!/bin/bash", "#! /bin/bash"}, {"#YA -n 2", "#ya\t-n  2"}, {"run", "run"}};
    const char *endings[] = {"\n", "\r\n", "\r", "\r\r\n"};
    const char *blanks[] = {"", " ", "\t"};
    for (int round = 0; round < 1000; round++) {
        const char *ending = endings[g_rand_int_range(random, 0, 4)];
        g_autoptr(GString) text = g_string_new(g_rand_boolean(random) ? "\xef\xbb\xbf" : "");
        for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
            g_string_append_printf(text, "%s%s%s%s%s", g_rand_boolean(random) ? ending : "",
                                   blanks[g_rand_int_range(random, 0, 3)], lines[i][g_rand_boolean(random)],
                                   blanks[g_rand_int_range(random, 0, 3)], ending);
        g_autofree char *summary = summarize(text->str, text->len);
        ASSERT_TEXT(summary, "/bin/bash;-n|2");
        g_autoptr(Script) script = script_parse("job", text->str, text->len, NULL);
        CU_ASSERT_PTR_NULL(
            memchr(g_bytes_get_data(script->text, NULL), '\r', g_bytes_get_size(script->text)));
    }
}

TEST(any_script_is_read_or_refused_by_name)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    const char *pieces[] = {"#YA ", "#!",  "\n", "\r", " ",  "'",    "\\",  "-n",      "2",      "#", "--",
                            "-a",   "1-3", "-J", "=",  "-H", "\xff", "-o%", "--stall", "mpirun", ":", "-"};
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) text = g_string_new("#YA ");
        for (int i = g_rand_int_range(random, 0, 10); i > 0; i--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_string_append(text, "\nrun");
        g_autoptr(GError) error = NULL;
        g_autoptr(Script) script = script_parse("job", text->str, text->len, &error);
        CU_ASSERT(script ? script->interpreter[0] != NULL : g_str_has_prefix(error->message, "job:"));
        CU_ASSERT(guess_cores(text->str + 4, text->len - 4) >= 1);
        if (!script || script->directives->len == 0)
            continue;
        g_autoptr(JobOptions) options = job_options_new();
        char **rest = job_options_read(
            options, g_array_index(script->directives, struct script_directive, 0).words, false, &error);
        CU_ASSERT((rest != NULL) == (error == NULL));
    }
}

TEST(options_end_where_the_command_begins)
{
    g_auto(GStrv) words = g_strsplit("-n4 -J -- --stall 5m --dry-run --priority -3 prog -n 9 -- x", " ", 0);
    g_autoptr(JobOptions) options = job_options_new();
    char **rest = job_options_read(options, words, false, NULL);
    CU_ASSERT_PTR_NOT_NULL_FATAL(rest);
    g_autofree char *command = g_strjoinv(" ", rest);
    ASSERT_TEXT(command, "prog -n 9 -- x");
    ASSERT_TEXT(options->label, "--");
    ASSERT_TEXT(settings_text(options->settings, SETTING_STALL), "5m");
    CU_ASSERT(options->cores == 4 && options->priority == -3);
}

TEST(the_cores_are_guessed_from_the_launcher)
{
    const struct {
        const char *text;
        int cores;
    } cases[] = {
        {"./solver -n 8", 1},
        {"mpirun -np 4 ./solver -n 100", 4},
        {"/opt/bin/mpiexec.hydra -genv A b -n 3 ./solver", 3},
        {"mpirun --mca btl tcp --bind-to core \\\n  -np 6 lmp >log 2>&1", 6},
        {"mpirun -n 2 ocean : -n 3 air", 5},
        {"sh -c 'cd run && mpirun -np 2 a; mpirun -np 3 b'", 3},
        {"# mpirun -np 64 a; mpirun -np 32 a\nwhich mpirun\nmpirun --version\ncat mpirun.log x", 1},
        {"mpirun ./solver -n 2", SPEC_MOST_CORES},
        {"mpirun -np \"$YAWATCH_NCPUS\" ./solver", SPEC_MOST_CORES},
        {"mpirun -np $(nproc) ./solver", SPEC_MOST_CORES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CU_ASSERT_EQUAL(guess_cores(cases[i].text, strlen(cases[i].text)), cases[i].cores);
}
