#include "src/report/input/skim.h"

#include <string.h>

#include "tests/unit/unit.h"

#define PLENTY ((size_t)1 << 30)

static const struct skim_key no_keys[] = {{0}};

static char *skimmed(const char *text, const struct skim_key *keys, size_t most_bytes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) value = skim_json(text, strlen(text), keys, most_bytes, &error);
    return value ? json_dumps(value, JSON_COMPACT) : g_strdup(error->message);
}

TEST(only_the_chosen_keys_are_kept)
{
    static const struct skim_key inner[] = {{.name = "host"}, {0}};
    static const struct skim_key keys[] = {
        {.name = "ranks", .keys = inner}, {.name = "command", .first_only = true}, {.name = "job"}, {0}};
    g_autofree char *kept =
        skimmed("{\"rank\": 1, \"ranks\": [{\"host\": \"a\\\"\", \"hosts\": [1]}, {\"\": {}}],"
                "\"command\": [\"x\", \"y\"], \"job\": {\"id\": [1, 2.5, null, true]}}",
                keys, PLENTY);
    ASSERT_TEXT(
        kept, "{\"ranks\":[{\"host\":\"a\\\"\"},{}],\"command\":[\"x\"],\"job\":{\"id\":[1,2.5,null,true]}}");
}

TEST(neighbours_are_one_object_only_if_their_chosen_members_are_equal)
{
    static const struct skim_key inner[] = {{.name = "h"}, {.name = "s"}, {0}};
    static const struct skim_key keys[] = {{.name = "r", .keys = inner, .often_repeats = true}, {0}};
    static const char text[] =
        "{\"r\": [{}, {\"h\": 1, \"x\": 1}, {\"h\": 1, \"x\": {\"s\": 2}}, {\"h\": 1, \"s\": 2}, "
        "{\"h\": 2, \"s\": 2}, 7, {\"h\": 2, \"s\": 2}, [], {}]}";
    g_autofree char *kept = skimmed(text, keys, PLENTY);
    ASSERT_TEXT(
        kept,
        "{\"r\":[{},{\"h\":1},{\"h\":1},{\"h\":1,\"s\":2},{\"h\":2,\"s\":2},7,{\"h\":2,\"s\":2},[],{}]}");
    g_autoptr(json_t) value = skim_json(text, strlen(text), keys, PLENTY, NULL);
    const json_t *items = json_object_get(value, "r");
    CU_ASSERT_PTR_EQUAL(json_array_get(items, 1), json_array_get(items, 2));
}

TEST(a_refusal_has_its_cause)
{
    g_autofree char *deep = g_strnfill(100000, '[');
    g_autofree char *nested = skimmed(deep, no_keys, PLENTY);
    g_autofree char *broken = skimmed("{\n\"a\": [1,\n]}", no_keys, PLENTY);
    g_autofree char *kept = skimmed("{\"a\": [{}, {}, {}, {}]}", NULL, 1000);
    g_autofree char *passed = skimmed("{\"a\": [{}, {}, {}, {}]}", no_keys, 1000);
    ASSERT_TEXT(nested, "its JSON is nested more than 64 deep");
    ASSERT_TEXT(broken, "bad JSON in line 3");
    ASSERT_TEXT(kept, "it holds too many values");
    ASSERT_TEXT(passed, "{}");
}

/* In a buffer of the exact size, so that a sanitizer sees a read past its end. */
static void compare_with_jansson(const char *text, size_t size)
{
    g_autofree char *exact = memcpy(g_malloc0(size + 1), text, size);
    g_autoptr(json_t) expected =
        memchr(text, 0, size) ? NULL : json_loadb(exact, size, JSON_DECODE_ANY, NULL);
    g_autoptr(json_t) whole = skim_json(exact, size, NULL, PLENTY, NULL);
    g_autoptr(json_t) checked = skim_json(exact, size, no_keys, PLENTY, NULL);
    if (!(expected ? json_equal(whole, expected) && checked : !whole && !checked))
        ASSERT_TEXT(exact, "a text on which jansson agrees");
}

TEST(it_agrees_with_jansson_on_every_cut_and_every_changed_byte)
{
    static const char sample[] =
        "{\"a\": [0, -12.5e+1, true, false, null, {}, []],\n\t\"b\\n\": {\"c\": "
        "\"a text of many plain words, \\\"\\\\ \\u0141 \u00e9\u20ac\U0001f600 and more\"}}";
    char text[sizeof sample];
    g_autoptr(json_t) intact = skim_json(sample, strlen(sample), NULL, PLENTY, NULL);
    CU_ASSERT_EQUAL(json_object_size(intact), 2);
    for (size_t at = 0; at < strlen(sample); at++) {
        compare_with_jansson(sample, at);
        memcpy(text, sample, sizeof sample);
        for (int byte = 0; byte < 256; byte++) {
            text[at] = (char)byte;
            compare_with_jansson(text, strlen(sample));
        }
    }
}
