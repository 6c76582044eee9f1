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

TEST(calls_outside_mpi_are_known_by_their_symbols)
{
    static const struct {
        const char *symbol, *name;
        enum call_kind kind;
    } cases[] = {{"_ZN4c10d4Work4waitENSt6chrono8durationIlSt5ratioILl1ELl1000EEEE", "c10d::Work::wait",
                  CALL_BLOCKING},
                 {"_ZN4c10d4Work11isCompletedEv", "c10d::Work::isCompleted", CALL_POLL},
                 {"_ZN4c10d16ProcessGroupNCCL8WorkNCCL4waitENSt6chrono8durationIlSt5ratioILl1ELl1000EEEE",
                  "c10d::WorkNCCL::wait", CALL_GPU},
                 {"cudaStreamSynchronize_ptsz", "cudaStreamSynchronize", CALL_GPU},
                 {"cuMemcpyDtoHAsync_v2", "cuMemcpyDtoHAsync", CALL_GPU},
                 {"hipDeviceSynchronize", "hipDeviceSynchronize", CALL_GPU},
                 {"pncclGroupEnd", "ncclGroupEnd", CALL_GPU},
                 {"cudaEventQuery", "", CALL_OTHER},
                 {"ncclProxyProgress", "", CALL_OTHER},
                 {"current_step", "", CALL_OTHER},
                 {"_ZN4c10d16ProcessGroupNCCL8WorkNCCL11isCompletedEv", "", CALL_OTHER}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char name[48] = "";
        CU_ASSERT_EQUAL(calls_name_outside_mpi(cases[i].symbol, name, sizeof name), *cases[i].name != 0);
        ASSERT_TEXT(name, cases[i].name);
        CU_ASSERT_EQUAL(calls_kind(name), cases[i].kind);
    }
}
