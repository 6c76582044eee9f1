#include <string.h>

#include "src/base/excerpt.h"
#include "src/queue/client/status/chart.h"
#include "src/queue/client/status/phrase.h"
#include "src/queue/client/status/view.h"
#include "src/queue/log.h"
#include "tests/unit/unit.h"

static struct screen plain_screen(int width)
{
    return (struct screen){g_string_new(NULL), width, .unicode = true};
}

static void assert_table(int width, const char *expected)
{
    static const struct table_column columns[] = {
        {"ID", .numeric = true}, {"NAME", .narrowest = 5}, {"EMPTY"}, {"EXTRA", .optional = 1}};
    const char *cells[] = {"7", "計算する", NULL, "x", "123", "a\033[31m\tlong name", NULL, NULL};
    g_auto(Screen) screen = plain_screen(width);
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_add(table, STYLE_BAD, cells[i]);
    table_render(table, &screen, 0);
    ASSERT_TEXT(screen.text->str, expected);
}

TEST(a_table_is_aligned_by_columns_and_gives_way_as_the_screen_narrows)
{
    assert_table(80, " ID  NAME         EXTRA\n  7  計算する     x\n123  a long name\n");
    assert_table(18, " ID  NAME    EXTRA\n  7  計算…   x\n123  a lon…\n");
    assert_table(16, " ID  NAME\n  7  計算する\n123  a long name\n");
}

static json_t *running_job(const char *text)
{
    json_t *rank = json_pack("{si ss si sf ss si ss ss}", "rank", 0, "host", text, "pid", 4000000, "cpu",
                             99.0, "state", "disk-wait", "memory", 1 << 30, "call", text, "where", text);
    json_t *status =
        json_pack("{ss sf sf sf ss s[o] s[i] s[s]}", "phase", "suspect", "updated", 100.0, "quiet", 31.0,
                  "reap_in", 29.0, "pending", "stall", "ranks", rank, "suspects", 0, "tail", text);
    return json_pack("{si ss ss s[s] ss si sf s[{ss s[s]}] so}", "id", 123456, "state", "RUNNING", "label",
                     text, "command", text, "folder", text, "attempt", 2, "started", 1.0, "attempts",
                     "verdict", "stall", "diagnosis", text, "status", status);
}

TEST(no_text_overflows_the_screen_or_reaches_it_as_a_control)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(12);
    const char *pieces[] = {"word", " ",       "   ",      "計算", "e\xcc\x81",
                            "\n",   "\033[2J", "\xc2\x9b", "\t",   "/a/b"};
    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = g_rand_int_range(random, 0, 80); i > 0; i--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(json_t) job = running_job(text->str);
        g_auto(Screen) screen = plain_screen(g_rand_int_range(random, 20, 201));
        g_autoptr(Table) table = view_jobs_table();
        view_jobs_add(table, job, 100);
        table_render(table, &screen, 0);
        view_detail(&screen, job, 100);
        CU_ASSERT(!strpbrk(screen.text->str, "\033\t") && !strstr(screen.text->str, "\xc2\x9b"));
        g_auto(GStrv) lines = g_strsplit(screen.text->str, "\n", 0);
        for (char **line = lines; *line; line++)
            CU_ASSERT(screen_columns(*line) <= screen.width);
    }
}

TEST(a_wrapped_row_goes_on_further_in)
{
    g_auto(Screen) screen = plain_screen(30);
    screen_paragraph(&screen, "  ", STYLE_PLAIN, "  rank 0  waiting in MPI_Send  main (a.c:7)");
    ASSERT_TEXT(screen.text->str, "    rank 0  waiting in\n        MPI_Send  main (a.c:7)\n");
}

TEST(the_time_left_runs_down_between_two_statuses)
{
    g_autoptr(json_t) job = running_job("x");
    g_autofree char *progress = phrase_progress(job, 104, false);
    ASSERT_TEXT(progress, "last progress 35s ago; without more, reaped in 25s (stall)");
}

TEST(suspects_stay_in_view_when_ranks_do_not_all_fit)
{
    g_autoptr(json_t) status = json_pack("{s[] s[i]}", "ranks", "suspects", 900);
    for (int rank = 0; rank < 1000; rank++)
        json_array_append_new(json_object_get(status, "ranks"), json_pack("{si si}", "rank", rank, "pid", 5));
    g_auto(Screen) screen = plain_screen(80);
    view_ranks(&screen, status, 3, NULL, NULL);
    ASSERT_TEXT(
        screen.text->str,
        "  RANK  PID  CPU  MEM\n     0    5   0%   0K\n  *900    5   0%   0K\n  and 998 more ranks\n");
}

TEST(a_chart_shows_the_newest_samples_on_the_right)
{
    g_autoptr(Chart) chart = chart_new();
    json_t *rank = json_pack("{ss si}", "host", "node", "pid", 5);
    g_autoptr(json_t) jobs = json_pack("[{s{s[o]}}]", "status", "ranks", rank);
    const double percents[] = {400, 100, 60, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(percents); i++) {
        json_object_set_new(rank, "cpu", json_real(percents[i]));
        chart_sample(chart, jobs);
    }
    g_autofree char *wide = chart_draw(chart, rank, 6, true);
    g_autofree char *narrow = chart_draw(chart, rank, 3, false);
    ASSERT_TEXT(wide, "  ██▅▁");
    ASSERT_TEXT(narrow, "#=_");
}

TEST(the_log_stays_bounded_and_keeps_its_newest_lines)
{
    g_autofree char *path = unit_scratch_path("log");
    g_autofree char *older = unit_scratch_path("log.1");
    struct log *log = log_open(path, false);
    for (int i = 1; i <= 5000; i++)
        log_write(log, "%1000d\nforged", i);
    log_close(log);
    for (int i = 0; i < 2; i++) {
        g_autofree char *content = NULL;
        gsize size = 0;
        CU_ASSERT(g_file_get_contents(i ? older : path, &content, &size, NULL) && size <= LOG_LARGEST_FILE);
    }
    g_auto(GStrv) last = excerpt_last_lines(path, 2);
    CU_ASSERT_FATAL(g_strv_length(last) == 2);
    CU_ASSERT(g_str_has_suffix(last[0], " 4999 forged") && g_str_has_suffix(last[1], " 5000 forged"));
}

TEST(a_held_job_shows_what_else_is_known_of_it)
{
    g_autoptr(json_t) by_user = json_pack("{sb ss}", "held", true, "reason", "held");
    g_autoptr(json_t) by_queue = json_pack("{sb ss}", "held", true, "reason", "held; turned away; no tar");
    g_autoptr(json_t) waiting = json_pack("{sb ss}", "held", false, "reason", "no node; turned away");
    ASSERT_TEXT(phrase_reason(by_user), NULL);
    ASSERT_TEXT(phrase_reason(by_queue), "turned away; no tar");
    ASSERT_TEXT(phrase_reason(waiting), "no node; turned away");
}
