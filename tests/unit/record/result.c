#include "src/record/result.h"

#include "tests/unit/unit.h"

static struct result *parse(const char *quoted)
{
    g_autofree char *text = g_strdelimit(g_strdup(quoted), "'", '"');
    g_autoptr(json_t) object = json_loads(text, 0, NULL);
    CU_ASSERT_PTR_NOT_NULL(object);
    struct result *result = result_new();
    result_merge_json(result, object);
    return result;
}

TEST(a_stored_report_comes_back_with_every_value)
{
    g_autoptr(json_t) report = json_load_file(SRCDIR "/tests/fixtures/report-1.json", 0, NULL);
    json_t *stored = json_array_get(json_object_get(report, "attempts"), 0);
    g_autoptr(GPtrArray) results = result_list_from_json(json_object_get(report, "attempts"));
    CU_ASSERT_FATAL(results->len > 0);
    CU_ASSERT_EQUAL(((struct result *)results->pdata[0])->verdict, VERDICT_DEADLOCK);
    g_autoptr(json_t) again = result_to_json(results->pdata[0]);
    const char *key;
    json_t *value;
    json_object_foreach (stored, key, value) {
        g_autofree char *before = json_dumps(value, JSON_ENCODE_ANY | JSON_NUMBERS);
        g_autofree char *after = json_dumps(json_object_get(again, key), JSON_ENCODE_ANY | JSON_NUMBERS);
        ASSERT_TEXT(after, before);
    }
}

TEST(values_of_the_wrong_kind_are_taken_as_absent)
{
    g_autoptr(Result) result =
        parse("{'verdict':7,'cause':'new','exit_status':null,'started':-1e300,'ended':1e300,"
              "'diagnosis':[1,'a'],'survivors':'x','spared':[3],'place':{}}");
    CU_ASSERT(result->verdict == VERDICT_NONE && result->cause == CAUSE_NONE && result->exit_status == -1);
    CU_ASSERT(result->started_us == 0 && result->ended_us > 0 && !result->place);
    CU_ASSERT(result->diagnosis->len == 1 && result->survivors->len == 0 && !result_standing_hang(result));
}

TEST(a_spared_hang_stands_until_the_job_recovers_or_finishes)
{
    static const struct {
        const char *text;
        bool stands;
    } cases[] = {
        {"{'verdict':'cancelled','spared':[{'verdict':'deadlock','recovered':null}]}", true},
        {"{'verdict':'failed','spared':[{'verdict':'stall','recovered':5},{'verdict':'silence'}]}", true},
        {"{'verdict':'completed','diagnosis':['stall'],'spared':[{'verdict':'stall'}]}", true},
        {"{'verdict':'completed','spared':[{'verdict':'stall'}]}", false},
        {"{'verdict':'cancelled','spared':[{'verdict':'stall','recovered':5}]}", false},
        {"{'verdict':'cancelled','spared':[{'verdict':'time-limit'}]}", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Result) result = parse(cases[i].text);
        CU_ASSERT_EQUAL(result_standing_hang(result) != NULL, cases[i].stands);
    }
}
