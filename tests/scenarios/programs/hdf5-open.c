/* Rank 0 skips a collective HDF5 call, so the others wait far below their own code. */
#include <hdf5/openmpi/hdf5.h>
#include <mpi.h>

static __attribute__((noinline)) int create_output(void)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    return H5Fcreate("field.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access) < 0;
}

int main(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int failed = rank != 0 && create_output();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize() || failed;
}
