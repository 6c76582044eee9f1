#include "launchers/launcher.h"

#include "tests/unit/unit.h"

#define ENVIRONMENT(...) ((char *[]){__VA_ARGS__, NULL})

TEST(the_launchers_own_rank_beats_slurms)
{
    struct launcher_place place;
    launcher_of_rank(ENVIRONMENT("SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1", "PMI_RANK=5", "PMI_SIZE=8",
                                 "MPI_LOCALNRANKS=4"),
                     &place);
    CU_ASSERT(place.rank == 5 && place.size == 8 && !place.all_here);
    launcher_of_rank(
        ENVIRONMENT("OMPI_COMM_WORLD_RANK=1", "OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_LOCAL_SIZE=2"),
        &place);
    CU_ASSERT(place.rank == 1 && place.size == 2 && place.all_here);
}

TEST(a_batch_script_is_no_rank)
{
    struct launcher_place place;
    CU_ASSERT(launcher_is_plain(launcher_of_rank(ENVIRONMENT("SLURM_PROCID=0", "PMI_RANK=x"), &place)));
    CU_ASSERT(launcher_is_plain(launcher_of_rank(NULL, &place)));
}

TEST(only_a_folder_named_after_the_launcher_is_its_own)
{
    g_autofree char *four =
        launcher_session_folder(ENVIRONMENT("PMIX_SERVER_TMPDIR=/t/ompi.n1.1000/pid.42/0/0"), 42);
    ASSERT_TEXT(four, "/t/ompi.n1.1000/pid.42");
    g_autofree char *five =
        launcher_session_folder(ENVIRONMENT("PMIX_SERVER_TMPDIR=/t/prterun.n1.42.1000"), 42);
    ASSERT_TEXT(five, "/t/prterun.n1.42.1000");
    CU_ASSERT_PTR_NULL(
        launcher_session_folder(ENVIRONMENT("PMIX_SERVER_TMPDIR=/t/ompi.n1.1000/pid.421"), 42));
    CU_ASSERT_PTR_NULL(launcher_session_folder(ENVIRONMENT("PMIX_SERVER_TMPDIR=/scratch/42/run.42"), 42));
    /* The folder that a user's jobs share ends in the uid, which may equal a pid. */
    CU_ASSERT_PTR_NULL(
        launcher_session_folder(ENVIRONMENT("PMIX_SERVER_TMPDIR=/t/ompi.n1.1000/pid.7"), 1000));
}

TEST(an_agent_is_known_by_its_script_or_module)
{
    CU_ASSERT_PTR_NOT_NULL(launcher_of_python(ENVIRONMENT("python", "/env/bin/torchrun", "train.py")));
    CU_ASSERT_PTR_NOT_NULL(
        launcher_of_python(ENVIRONMENT("python", "-u", "-W", "ignore", "-m", "torch.distributed.run")));
    CU_ASSERT_PTR_NOT_NULL(
        launcher_of_python(ENVIRONMENT("python", "/flux/py-runner.py", "/flux/flux-run.py")));
    CU_ASSERT_PTR_NULL(launcher_of_python(ENVIRONMENT("python", "train.py", "torchrun")));
    CU_ASSERT_PTR_NULL(launcher_of_python(ENVIRONMENT("python", "-X")));
}

TEST(a_worker_needs_both_variables_and_each_restart_is_another_launch)
{
    CU_ASSERT_EQUAL(launcher_place_of_worker(ENVIRONMENT("RANK=3")).size, 0);
    CU_ASSERT_EQUAL(launcher_place_of_worker(ENVIRONMENT("RANK=3", "WORLD_SIZE=2")).size, 0);
    struct launcher_place first =
        launcher_place_of_worker(ENVIRONMENT("RANK=1", "WORLD_SIZE=2", "MASTER_PORT=1"));
    struct launcher_place second = launcher_place_of_worker(
        ENVIRONMENT("RANK=1", "WORLD_SIZE=2", "MASTER_PORT=1", "TORCHELASTIC_RESTART_COUNT=1"));
    CU_ASSERT(first.rank == 1 && first.size == 2 && first.launch_key != second.launch_key);
}
