#include "watchdog/evidence/calls.h"

#include "tests/unit/unit.h"

TEST(every_binding_gives_the_same_name)
{
    static const char *const symbols[] = {"MPI_Recv",
                                          "PMPI_Recv",
                                          "mpi_recv_",
                                          "PMPI_RECV",
                                          "pmpi_recv__",
                                          "ompi_recv_f",
                                          "mpi_recv_f08_",
                                          "mpi_recv_f08ts_",
                                          "PMPI_Recv_c",
                                          "PMPI_Recv.cold",
                                          "mpi_recv_f08ts_large_",
                                          "pmpir_recv_f08ts_",
                                          "pmpir_recv_c_f08ts_"};
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        char name[32] = "";
        CU_ASSERT(calls_name_of_symbol(symbols[i], name, sizeof name));
        ASSERT_TEXT(name, "MPI_Recv");
    }
    char name[32];
    CU_ASSERT(!calls_name_of_symbol("MPIR_Recv", name, sizeof name));
    CU_ASSERT(!calls_name_of_symbol("ompi_request_default_wait", name, sizeof name));
    CU_ASSERT(!calls_name_of_symbol("", name, sizeof name));
}

TEST(only_known_waits_count_as_blocking)
{
    CU_ASSERT_EQUAL(calls_kind("MPI_Waitall"), CALL_BLOCKING);
    CU_ASSERT_EQUAL(calls_kind("MPI_Iprobe"), CALL_POLL);
    CU_ASSERT_EQUAL(calls_kind("MPI_File_write_all"), CALL_OTHER);
    CU_ASSERT_EQUAL(calls_kind("MPI_Comm_spawn"), CALL_ARRANGE);
    CU_ASSERT_EQUAL(calls_kind(""), CALL_OTHER);
}
