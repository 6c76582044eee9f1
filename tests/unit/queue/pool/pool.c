#include <string.h>
#include <unistd.h>

#include "src/queue/pool/choice.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/access.h"
#include "src/queue/transfer/channel.h"
#include "src/queue/transfer/files.h"
#include "tests/unit/unit.h"

static void assert_address(const char *address, const char *expected)
{
    int cores = 0;
    g_autoptr(json_t) access = access_parse(address, &cores, NULL);
    g_autofree char *found =
        access ? g_strdup_printf("%s %s %d %d",
                                 json_get_text(access, "user") ? json_get_text(access, "user") : "-",
                                 json_get_text(access, "host"), (int)wire_integer(access, "port"), cores)
               : NULL;
    ASSERT_TEXT(found, expected);
}

TEST(addresses_are_read_as_yascheduler_writes_them)
{
    assert_address("node1", "- node1 0 0");
    assert_address(" chem@192.0.2.7:2222~16\r\n", "chem 192.0.2.7 2222 16");
    assert_address("me@ad.example@node~2", "me@ad.example node 0 2");
    assert_address("2001:db8::7", "- 2001:db8::7 0 0");
    assert_address("[2001:db8::7]:22~1", "- 2001:db8::7 22 1");
    const char *refused[] = {"",    "@node", "me@",   "-oX=y",      "-l@node", "a b",
                             "a;b", "$(x)",  "node:", "node:65536", "node~0",  "[::1"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_address(refused[i], NULL);
}

static char *random_text(GRand *random, const char *letters, int longest)
{
    int length = g_rand_int_range(random, 0, longest + 1);
    char *text = g_malloc0(length + 1);
    for (int i = 0; i < length; i++)
        text[i] = letters[g_rand_int_range(random, 0, (int)strlen(letters))];
    return text;
}

TEST(no_address_gives_a_host_that_ssh_or_a_shell_would_act_on)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int taken = 0;
    for (int i = 0; i < 5000; i++) {
        g_autofree char *address = random_text(random, "ab12@:~[]-. ;$\n\xff", 7);
        int cores;
        g_autoptr(json_t) access = access_parse(address, &cores, NULL);
        const char *host = json_get_text(access, "host");
        CU_ASSERT(!host || (*host && *host != '-' && !host[strspn(host, "ab12:-.")]));
        taken += host != NULL;
    }
    CU_ASSERT(taken > 100);
}

TEST(a_name_stays_inside_unless_a_part_of_it_leads_away)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 5000; i++) {
        g_autofree char *name = random_text(random, "a./", 7);
        g_auto(GStrv) parts = g_strsplit(name, "/", -1);
        const char *const *list = (const char *const *)parts;
        bool above = g_strv_contains(list, "..");
        CU_ASSERT_EQUAL(files_stays_inside(name),
                        *name && !above && !g_strv_contains(list, ".") && !g_strv_contains(list, ""));
        g_autofree char *plain = files_plain_name(name);
        CU_ASSERT(!plain || (files_stays_inside(plain) && !above && *name != '/'));
    }
    CU_ASSERT(files_match("out", "out/a/b") && files_match("*.log", "a.log") && files_match("a[1]", "a[1]"));
    CU_ASSERT(!files_match("out", "output") && !files_match("*", ".bashrc") &&
              !files_match("*.log", "a/b.log"));
}

TEST(messages_survive_banners_and_any_cut_into_pieces)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) stream = g_string_new(NULL);
    g_autoptr(GPtrArray) sent = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (int i = 0; i < 500; i++) {
        g_autofree char *banner = random_text(random, "yawtch-pol {}\r\n\xff", 40);
        g_autofree char *text = random_text(random, "ab\n", 50);
        char *data = g_strconcat(text, i % 2 ? "\n" CHANNEL_MARK "{}\n" : "", NULL);
        g_autoptr(json_t) message = json_pack("{si}", "number", i);
        g_ptr_array_add(sent, g_bytes_new_take(data, strlen(data)));
        channel_encode(g_string_append(stream, banner), message, sent->pdata[i]);
    }
    struct channel channel = channel_open(-1, -1, 0);
    unsigned count = 0;
    for (size_t at = 0, size; at < stream->len; at += size) {
        size = g_rand_int_range(random, 1, 200);
        g_string_append_len(channel.received, stream->str + at, (gssize)MIN(size, stream->len - at));
        GBytes *payload;
        for (json_t *message; (message = channel_take(&channel, &payload, NULL)); count++) {
            CU_ASSERT(wire_integer(message, "number") == count && g_bytes_equal(payload, sent->pdata[count]));
            g_bytes_unref(payload);
            json_decref(message);
        }
    }
    CU_ASSERT_EQUAL(count, sent->len);
    channel_close(&channel);
}

TEST(a_garbled_or_oversized_message_is_an_error)
{
    const char *lines[] = {"{\n", "[]\n", "{\"payload\":-1}\n", "{\"payload\":99999999}\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(GError) error = NULL;
        struct channel channel = channel_open(-1, -1, 0);
        g_string_printf(channel.received, CHANNEL_MARK "%s", lines[i]);
        CU_ASSERT(!channel_take(&channel, NULL, &error) && error);
        channel_close(&channel);
    }
}

static GArray *two_candidates(int free_of_4, int free_of_8)
{
    struct candidate candidates[] = {{"small", 4, free_of_4}, {"large", 8, free_of_8}};
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *candidates), candidates, 2);
}

static const char *choose(GArray *candidates, int cores, const char *last, int64_t now_us)
{
    int64_t wake_us = 0;
    const struct candidate *candidate =
        choice_make(candidates, &(struct job){.cores = cores}, last, now_us, &wake_us);
    return candidate ? candidate->name : NULL;
}

TEST(jobs_pack_and_one_node_is_kept_for_the_first_that_waits)
{
    g_autoptr(GArray) candidates = two_candidates(4, 7);
    ASSERT_TEXT(choose(candidates, 2, NULL, 0), "small");
    ASSERT_TEXT(choose(candidates, 9, NULL, 0), NULL);
    ASSERT_TEXT(choose(candidates, 0, NULL, 0), NULL);
    ASSERT_TEXT(choose(candidates, 3, NULL, 0), NULL);
    ASSERT_TEXT(choose(candidates, 2, NULL, 0), "small");
    CU_ASSERT(choice_is_closed(candidates));
}

TEST(a_rerun_waits_for_another_node_but_not_for_ever)
{
    g_autoptr(GArray) both_free = two_candidates(4, 8);
    ASSERT_TEXT(choose(both_free, 1, "small", CHOICE_PATIENCE_US), "large");
    g_autoptr(GArray) other_busy = two_candidates(4, 0);
    ASSERT_TEXT(choose(other_busy, 1, "small", CHOICE_PATIENCE_US - 1), NULL);
    ASSERT_TEXT(choose(other_busy, 1, "small", CHOICE_PATIENCE_US), "small");
    g_autoptr(GArray) other_too_small = two_candidates(4, 8);
    ASSERT_TEXT(choose(other_too_small, 6, "large", 0), "large");
}
