! A wrong tag behind a wildcard and a request, in the binding that USE_MPI or USE_MPI_F08 chooses, or else mpif.h.
program wrong_tag
#if defined(USE_MPI_F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
#elif defined(USE_MPI)
  use mpi
  implicit none
  integer :: request
#else
  implicit none
  include 'mpif.h'
  integer :: request
#endif
  integer :: rank, error
  integer, asynchronous :: word = 0
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 0) then
    call MPI_Send(word, 1, MPI_INTEGER, 1, 5, MPI_COMM_WORLD, error)
    call MPI_Send(word, 1, MPI_INTEGER, 1, 71, MPI_COMM_WORLD, error)
  else
    call MPI_Recv(word, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call MPI_Irecv(word, 1, MPI_INTEGER, 0, 17, MPI_COMM_WORLD, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end if
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
