#include "src/queue/client/submit/sbatch_options.h"

#include <string.h>

#include "tests/unit/unit.h"

static char *summarize(const char *line)
{
    g_autoptr(GError) error = NULL;
    struct sbatch_options options = sbatch_options_new();
    GString *text = g_string_new(sbatch_options_read(&options, line, "job:2:", &error) ? "" : error->message);
    for (unsigned i = 0; !error && i < options.words->len; i++)
        g_string_append_printf(text, "%s|", (char *)options.words->pdata[i]);
    for (unsigned i = 0; i < options.warnings->len; i++)
        g_string_append_printf(
            text, "[%.*s]",
            (int)(strstr(options.warnings->pdata[i], " is dropped") - (char *)options.warnings->pdata[i]),
            (char *)options.warnings->pdata[i]);
    g_string_append(text, options.name ? options.name : "");
    sbatch_options_clear(&options);
    return g_string_free(text, FALSE);
}

TEST(each_option_becomes_one_word_and_those_that_clash_are_named)
{
    static const char *const cases[][2] = {
        {" -N 2 --time 5:00 --exclusive -n4\t# why", "-N2|--time=5:00|--exclusive|-n4|"},
        {" --comment='a b' --wait-all-nodes=1 --cluster-constraint x",
         "--comment=a b|--wait-all-nodes=1|--cluster-constraint=x|"},
        {" -o out --arr=1-3 -J melt --mem 4G", "--mem=4G|[job:2: -oout][job:2: --arr=1-3]melt"},
        {"", ""},
        {" --nodes=2 more", "'more' is not an option"},
        {" -- x", "'--' is not an option"},
        {" hetjob", "the queue cannot submit a heterogeneous job"},
        {" --comment 'a", "it has an open quote, or ends in a backslash"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *summary = summarize(cases[i][0]);
        ASSERT_TEXT(summary, cases[i][1]);
    }
}

/* Any other word would be the script that sbatch runs. */
TEST(random_lines_give_only_options_or_a_refusal)
{
    static const char *const pieces[] = {" ",   " ", " ", "-", "--", "N",  "o",   "wrap",
                                         "mem", "=", "2", "'", "#",  "\t", "\xff"};
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    unsigned taken = 0;
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) line = g_string_new(" -");
        for (int count = g_rand_int_range(random, 0, 10); count > 0; count--)
            g_string_append(line, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        struct sbatch_options options = sbatch_options_new();
        sbatch_options_read(&options, line->str, "job:", NULL);
        for (unsigned i = 0; i < options.words->len; i++, taken++) {
            const char *word = options.words->pdata[i];
            CU_ASSERT(word[0] == '-' && word[1] && word[1] != 'o' && strcmp(word, "--") != 0 &&
                      !g_str_has_prefix(word, "--wrap="));
        }
        sbatch_options_clear(&options);
    }
    CU_ASSERT(taken > 1000);
}
