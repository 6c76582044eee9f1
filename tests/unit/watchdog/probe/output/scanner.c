#include "watchdog/probe/output/scanner.h"

#include "src/base/duration.h"
#include "src/base/regex.h"
#include "tests/unit/unit.h"
#include "watchdog/probe/output/literals.h"
#include "watchdog/probe/output/prefilter.h"
#include "watchdog/probe/output/splitter.h"

#define ABORT "MPI_ABORT was invoked on rank 3 in communicator MPI_COMM_WORLD"
#define RESET                                                                                                \
    "[n7][[1,1],2][btl_tcp_frag.c:216:mca_btl_tcp_frag_recv] mca_btl_tcp_frag_recv: readv failed: "          \
    "Connection reset by peer (104)"
#define RULE "--------------------------------------------------------------------------"

struct log {
    struct settings *settings;
    GPtrArray *library;
    struct scanner *scanner;
    struct source *source;
    int64_t now_us;
};

static GPtrArray *load_library(void)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    /* Named again, so that every pattern is compiled and checked. */
    g_ptr_array_add(files, SRCDIR "/etc/signatures");
    GPtrArray *library = signature_load_library(files, warnings, NULL);
    g_assert(library && warnings->len == 0);
    return library;
}

static struct log open_log(void)
{
    static GPtrArray *library;
    struct log log = {.settings = settings_new(), .library = library = library ? library : load_library()};
    log.scanner = scanner_new(log.library, log.settings);
    log.source = scanner_add_source(log.scanner, "log", 0);
    return log;
}

static void close_log(struct log *log)
{
    scanner_free(log->scanner);
    settings_free(log->settings);
}

/* What TEXT, printed a while after the last, counts as. */
static const char *print(struct log *log, const char *text)
{
    log->now_us += 10 * SECOND_US;
    scanner_feed(log->source, text, strlen(text), log->now_us);
    struct output_sample output = scanner_sample(log->scanner, log->now_us + 2 * SECOND_US);
    if (output.novel_us == log->now_us)
        return "progress";
    return output.repeat_us == log->now_us ? "repeat" : output.error_us == log->now_us ? "error" : "nothing";
}

TEST(repeated_lines_that_run_together_are_not_new)
{
    struct log log = open_log();
    print(&log, "rank 0 waits for 2 more\nrank 11 waits for 2 more\n");
    ASSERT_TEXT(print(&log, "rank 0 waits for 2 more\nrank 11 waits for 2 more\n"), "repeat");
    ASSERT_TEXT(print(&log, "rank 11 waits for 2 morerank 0 waits for 2 more\n\n"), "repeat");
    ASSERT_TEXT(print(&log, "rank 11 waits for 2 morerank 0 waits for 1 more\n\n"), "progress");
    close_log(&log);
}

TEST(a_progress_line_is_found_behind_a_label_and_late_in_a_large_block)
{
    struct log log = open_log();
    scanner_free(log.scanner);
    settings_set(log.settings, SETTING_PROGRESS, "^step", LAYER_FLAG, "test", NULL);
    log.scanner = scanner_new(log.library, log.settings);
    log.source = scanner_add_source(log.scanner, "log", 0);
    g_autoptr(GString) block = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append_printf(block, "residual %d\n", i);
    print(&log, block->str);
    CU_ASSERT_EQUAL(scanner_sample(log.scanner, log.now_us).counted_us, 0);
    print(&log, g_string_append(g_string_prepend(block, "new\n"), "[1,0]<stdout>:step 2\nend\n")->str);
    CU_ASSERT_EQUAL(scanner_sample(log.scanner, log.now_us).counted_us, log.now_us);
    close_log(&log);
}

TEST(every_signature_wins_its_example_and_has_advice_and_literals)
{
    struct log log = open_log();
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    struct matcher *matcher = matcher_new(log.library, none, none);
    g_autofree char *text = NULL;
    g_file_get_contents(SRCDIR "/tests/signatures/examples.txt", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    g_autoptr(GHashTable) winners = g_hash_table_new(NULL, NULL);
    for (char **line = lines; *line; line++) {
        char *tab = strchr(*line, '\t');
        if (!tab)
            continue;
        *tab++ = '\0';
        struct match match = matcher_match(matcher, tab, strlen(tab));
        ASSERT_TEXT(match.signature ? match.signature->name : "-", *line);
        g_hash_table_add(winners, (void *)match.signature);
        g_free(match.host);
    }
    for (unsigned i = 0; i < log.library->len; i++) {
        const struct signature *signature = log.library->pdata[i];
        ASSERT_TEXT(g_hash_table_contains(winners, signature) && signature->advice ? signature->name : NULL,
                    signature->name);
        for (unsigned k = 0; k < signature->patterns->len; k++) {
            g_autoptr(GPtrArray) literals =
                literals_required(signature->patterns->pdata[k], PREFILTER_SHORTEST);
            ASSERT_TEXT(literals ? NULL : signature->patterns->pdata[k], NULL);
        }
    }
    matcher_free(matcher);
    close_log(&log);
}

TEST(lines_are_progress_repeats_errors_or_nothing)
{
    struct log log = open_log();
    settings_set(log.settings, SETTING_IGNORE, "^beat \\d+$", LAYER_FLAG, "flag", NULL);
    ASSERT_TEXT(print(&log, "step 1\n"), "progress");
    ASSERT_TEXT(print(&log, "step 1\n"), "repeat");
    ASSERT_TEXT(print(&log, "beat 7\r\n\n"), "nothing");
    ASSERT_TEXT(print(&log, RESET "\n"), "error");
    ASSERT_TEXT(print(&log, RULE "\nsome words\n" ABORT "\nmore words\n" RULE "\n"), "error");
    ASSERT_TEXT(print(&log, RULE "\nenergy 1.5\n" RULE "\n"), "progress");
    ASSERT_TEXT(print(&log, RULE "\nenergy 2.5\n"), "progress");
    ASSERT_TEXT(print(&log, "."), "progress");
    ASSERT_TEXT(print(&log, "."), "repeat");
    ASSERT_TEXT(print(&log, "\r 42%"), "progress");
    ASSERT_TEXT(print(&log, ABORT), "error");
    close_log(&log);
}

TEST(labels_and_colours_hide_nothing_and_name_the_rank)
{
    struct log log = open_log();
    print(&log, "[1,11]<stderr>:Traceback (most recent call last):\n 12: Traceback (most recent call last):\n"
                "[13] Traceback (most \033[1;31mrecent\033[0m call last):\r\n[rank14]: Traceback (most "
                "recent call last):\n"
                "[prterun-n1-77@1,15]<stderr>: Traceback (most recent call last):\n");
    g_autoptr(json_t) findings = scanner_findings(log.scanner, 0);
    g_autoptr(GString) text = g_string_new(NULL);
    findings_describe(json_array_get(findings, 0), text);
    ASSERT_TEXT(text->str,
                "log:1  [1,11]<stderr>:Traceback (most recent call last):  (5 times, ranks 11-15)");
    close_log(&log);
}

static GString *random_log(GRand *random, int *first_abort, int *aborts)
{
    GString *text = g_string_new(NULL);
    for (int line = 1; line <= 2000; line++) {
        int kind = g_rand_int_range(random, 0, 200);
        for (int padding = kind % 50 == 0 ? g_rand_int_range(random, 0, 12000) : kind % 7; padding > 0;
             padding--)
            g_string_append_c(text, 'x');
        if (kind < 2) {
            g_string_append(text, kind ? "MPI_ABORT was \033[1minvoked on rank 3 in communicator" : ABORT);
            *first_abort = ++*aborts == 1 ? line : *first_abort;
        }
        g_string_append_printf(text, " %s\n", kind == 2 ? RESET : kind == 3 ? "" : "step");
        if (kind > 100)
            g_string_insert_c(text, (gssize)text->len - 1, (char)g_rand_int_range(random, 'A', 'z'));
    }
    return text;
}

TEST(findings_do_not_depend_on_how_the_log_is_cut_into_reads)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 40; round++) {
        int first_abort = 0, aborts = 0;
        g_autoptr(GString) text = random_log(random, &first_abort, &aborts);
        struct log log = open_log();
        for (size_t at = 0, length; at < text->len; at += length) {
            length = (size_t)g_rand_int_range(random, 1, 2 << round % 18);
            length = MIN(length, text->len - at);
            scanner_feed(log.source, text->str + at, length, 1);
        }
        g_autoptr(json_t) findings = scanner_findings(log.scanner, 0);
        CU_ASSERT_EQUAL(findings_cause(findings), CAUSE_APPLICATION);
        CU_ASSERT_EQUAL(json_integer_value(json_object_get(json_array_get(findings, 0), "count")), aborts);
        CU_ASSERT_EQUAL(json_integer_value(json_object_get(json_array_get(findings, 0), "line")),
                        first_abort);
        CU_ASSERT_EQUAL(splitter_count_lines(text->str, text->len), 2000);
        close_log(&log);
    }
}

TEST(the_tail_is_the_last_fifteen_lines)
{
    struct log log = open_log();
    print(&log, "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n");
    print(&log, "\n\033[31m14\n15%\r16%");
    g_autoptr(json_t) tail = scanner_tail(log.scanner);
    g_autofree char *text = json_dumps(tail, JSON_COMPACT);
    ASSERT_TEXT(g_strdelimit(text, "\"", '\''),
                "['1','2','3','4','5','6','7','8','9','10','11','12','','14','16%']");
    close_log(&log);
}

static char *random_text(GRand *random, const char *const *parts, int part_count, int most)
{
    GString *text = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 1, most); count > 0; count--)
        g_string_append(text, parts[g_rand_int_range(random, 0, part_count)]);
    return g_string_free(text, FALSE);
}

TEST(whatever_a_pattern_matches_holds_one_of_its_literals)
{
    static const char *const syntax[] = {"a",    "b",   "ab",    "aa", "ba",   "|",    "?",
                                         "*",    "+",   "{0,2}", "{",  "(",    ")",    "(a|b)",
                                         "(?i)", "(?:", "[",     "]",  "[ab]", "[]a]", "[[:alpha:]]",
                                         "\\w",  "\\.", "\\x61", ".",  "^",    "$",    "(?!a)"};
    static const char *const letters[] = {"a", "b", "a", "b", "A", ".", "{", "]"};
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    int checked = 0;
    for (int round = 0; round < 20000; round++) {
        g_autofree char *pattern = random_text(random, syntax, G_N_ELEMENTS(syntax), 7);
        struct regex *regex = regex_compile(pattern, NULL);
        g_autoptr(GPtrArray) literals = literals_required(pattern, 1);
        for (int i = 0; regex && literals && i < 30; i++) {
            g_autofree char *subject = random_text(random, letters, G_N_ELEMENTS(letters), 8);
            bool found = regex_match(regex, subject, strlen(subject)) != REGEX_MATCH;
            checked += !found;
            for (unsigned k = 0; k < literals->len; k++)
                found |= strcasestr(subject, literals->pdata[k]) != NULL;
            ASSERT_TEXT(found ? NULL : pattern, NULL);
        }
        regex_free(regex);
    }
    CU_ASSERT(checked > 5000);
}

TEST(the_prefilter_finds_a_literal_at_any_position)
{
    struct prefilter *filter = prefilter_new();
    prefilter_add(filter, "Seg FLT", NULL);
    for (int before = 0; before < 9; before++) {
        for (int after = 0; after < 9; after++) {
            g_autofree char *text = g_strdup_printf("%*ssEG flt%*s", before, "", after, "");
            CU_ASSERT_PTR_NOT_NULL(prefilter_search(filter, text, strlen(text), NULL, NULL));
            CU_ASSERT_PTR_NULL(prefilter_search(filter, text, (size_t)before + 6, NULL, NULL));
        }
    }
    prefilter_free(filter);
}
