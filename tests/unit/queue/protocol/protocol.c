#include <string.h>

#include "src/queue/protocol/environment.h"
#include "src/queue/protocol/ranges.h"
#include "src/queue/protocol/spec.h"
#include "src/queue/protocol/wire.h"
#include "tests/unit/unit.h"

static void assert_array(const char *text, const char *expected, int expected_limit)
{
    int limit = -1;
    g_autoptr(GArray) indices = ranges_parse_array(text, &limit, NULL);
    g_autoptr(GString) joined = g_string_new(NULL);
    for (unsigned i = 0; indices && i < indices->len; i++)
        g_string_append_printf(joined, "%s%d", i ? " " : "", g_array_index(indices, int, i));
    ASSERT_TEXT(indices ? joined->str : NULL, expected);
    CU_ASSERT_EQUAL(limit, expected_limit);
}

TEST(arrays_are_read_as_sbatch_reads_them)
{
    assert_array("1-3", "1 2 3", 0);
    assert_array("0-25:10", "0 10 20", 0);
    assert_array("7, 1,1-2 % 4", "1 2 7", 4);
    const char *bad[] = {"", "%2", "3-1", "1-", "-1", "1,,2", "1-3:0", "1%0", "x", "1.5", "0-10000"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_array(bad[i], NULL, -1);
}

TEST(a_huge_array_is_refused_with_the_limit)
{
    g_autoptr(GError) error = NULL;
    int limit;
    CU_ASSERT_PTR_NULL_FATAL(ranges_parse_array("1-999999999", &limit, &error));
    ASSERT_TEXT(error->message, "an array may have at most 10000 jobs");
}

TEST(ids_that_are_written_out_read_back_the_same)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    const char *separators[] = {",", " ", "\n", ", ", "\r\n"};
    for (int round = 0; round < 500; round++) {
        g_autoptr(GArray) written = ranges_new();
        g_autoptr(GString) text = g_string_new(NULL);
        for (int64_t at = 0, left = g_rand_int_range(random, 1, 6); left > 0; left--) {
            at += g_rand_int_range(random, 1, G_MAXINT);
            struct range range = {at, at + g_rand_int_range(random, 0, 3)};
            g_autofree char *term = ranges_format(range);
            g_string_append_printf(text, "%s%s", term, separators[g_rand_int_range(random, 0, 5)]);
            g_array_append_val(written, range);
        }
        g_autoptr(GArray) read = ranges_new();
        CU_ASSERT_FATAL(ranges_parse_ids(text->str, read, NULL));
        g_autoptr(json_t) packed = ranges_pack(read);
        g_autoptr(GArray) sent = ranges_unpack(packed, NULL);
        CU_ASSERT_FATAL(sent && sent->len == written->len);
        CU_ASSERT(memcmp(sent->data, written->data, sent->len * sizeof(struct range)) == 0);
    }
}

TEST(any_text_gives_sound_ranges_or_an_error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    const char alphabet[] = "0112399--,,:% +x\xff";
    for (int round = 0; round < 20000; round++) {
        char text[10] = "";
        for (int i = g_rand_int_range(random, 0, 10); i > 0; i--)
            text[i - 1] = alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)];
        g_autoptr(GArray) ids = ranges_new();
        g_autoptr(GError) error = NULL;
        bool parsed = ranges_parse_ids(text, ids, &error);
        CU_ASSERT(parsed == !error && parsed == (ids->len > 0));
        for (unsigned i = 0; i < ids->len; i++)
            CU_ASSERT(0 <= ranges_at(ids, i).first && ranges_at(ids, i).first <= ranges_at(ids, i).last);
        int limit;
        g_autoptr(GArray) indices = ranges_parse_array(text, &limit, NULL);
        CU_ASSERT(!indices || (indices->len > 0 && indices->len <= ARRAY_MOST_JOBS));
    }
}

TEST(any_bytes_cross_the_wire_unchanged)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 2000; round++) {
        char word[8] = "";
        for (int i = g_rand_int_range(random, 0, 8); i > 0; i--)
            word[i - 1] = (char)g_rand_int_range(random, 1, round % 2 ? 128 : 256);
        g_autoptr(json_t) packed = wire_pack_words((char *[]){word, "", NULL});
        g_autoptr(GString) line = wire_line(packed);
        CU_ASSERT(strchr(line->str, '\n') == line->str + line->len - 1);
        g_autoptr(json_t) received = json_loads(line->str, 0, NULL);
        g_auto(GStrv) words = wire_unpack_words(received);
        CU_ASSERT_FATAL(words && g_strv_length(words) == 2);
        ASSERT_TEXT(words[0], word);
    }
}

static void assert_path(const char *pattern, const char *label, const char *expected)
{
    g_autofree char *path = spec_expand(&(struct spec){.folder = "/run/50%j"}, pattern,
                                        &(struct spec_marks){12, 10, 7, 2, label});
    CU_ASSERT(spec_check_pattern(pattern, NULL));
    ASSERT_TEXT(path, expected);
}

TEST(marks_are_filled_in_the_pattern_alone)
{
    assert_path("%x-%j.%t-%A_%a-100%%", "a %j", "/run/50%j/a %j-12.2-10_7-100%");
    assert_path("/logs/%j", "", "/logs/12");
    CU_ASSERT_FALSE(spec_check_pattern("out-%N", NULL));
    CU_ASSERT_FALSE(spec_check_pattern("out%", NULL));
}

TEST(a_label_never_leads_to_another_folder)
{
    assert_path("%x", "/etc/passwd", "/run/50%j/_etc_passwd");
    assert_path("%x/out", "..", "/run/50%j/_./out");
}

TEST(a_jobs_own_variables_do_not_travel_on)
{
    const char *inside = "A=1 OMPI_YAWATCH_MARKER=m YAWATCH_ARRAY_INDEX=3 HWLOC_THISSYSTEM=1 "
                         "HWLOC_XMLFILE=/state/yawatch-topology.xml YAWATCH_QUEUE_CPUS=0-3";
    const char *users_own = "HWLOC_THISSYSTEM=1 HWLOC_XMLFILE=/etc/machine.xml";
    const char *cases[][2] = {{inside, "A=1 YAWATCH_QUEUE_CPUS=0-3"}, {users_own, users_own}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) outside = environment_outside_job(g_strsplit(cases[i][0], " ", 0));
        g_autoptr(GBytes) packed = environment_pack(outside);
        g_auto(GStrv) unpacked = environment_unpack(packed);
        g_autofree char *joined = g_strjoinv(" ", unpacked);
        ASSERT_TEXT(joined, cases[i][1]);
    }
}
