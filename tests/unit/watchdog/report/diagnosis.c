#include "watchdog/report/diagnosis.h"

#include "tests/unit/unit.h"

static json_t *lines_for(int rank_count, int places)
{
    g_autoptr(json_t) evidence = json_pack("{s[] s[]}", "ranks", "signatures");
    for (int rank = 0; rank < rank_count; rank++) {
        bool suspect = rank == rank_count - 1;
        json_array_append_new(
            json_object_get(evidence, "ranks"),
            json_pack("{si ss sf ss so sb}", "rank", rank, "host", "node3", "cpu", suspect ? 0.0 : 13.0,
                      "doing", suspect ? "stopped" : "waiting in MPI_Init", "where",
                      json_sprintf("main (scf.f90:%d)", 41 + rank % places), "suspect", suspect));
    }
    return diagnosis_lines("stall", evidence);
}

TEST(ranks_are_grouped_by_where_they_wait)
{
    g_autoptr(json_t) lines = lines_for(8, 1);
    CU_ASSERT_EQUAL(json_array_size(lines), 3);
    ASSERT_TEXT(json_string_value(json_array_get(lines, 1)),
                "  rank  7    node3    0% CPU  stopped              main (scf.f90:41)  <- the others wait "
                "for this rank");
    ASSERT_TEXT(json_string_value(json_array_get(lines, 2)),
                "  ranks 0-6  node3   13% CPU  waiting in MPI_Init  main (scf.f90:41)");
}

TEST(a_thousand_scattered_ranks_fit_one_screen_with_the_suspect)
{
    g_autoptr(json_t) lines = lines_for(1000, 97);
    CU_ASSERT(json_array_size(lines) <= 20);
    CU_ASSERT_PTR_NOT_NULL(strstr(json_string_value(json_array_get(lines, 1)), "rank  999"));
    for (size_t i = 0; i < json_array_size(lines); i++)
        CU_ASSERT(json_string_length(json_array_get(lines, i)) <= 132);
}
