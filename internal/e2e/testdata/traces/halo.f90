! Two ranks put 12 doubles to each other in each of four fence epochs. Rank 1 is killed before it closes the last.
program halo
  use mpi
  implicit none
  integer(MPI_ADDRESS_KIND), parameter :: bytes = 1024, start = 0
  integer(MPI_ADDRESS_KIND) :: base
  double precision :: edge(12) = 1
  integer :: rank, win, epoch, ierr

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Win_allocate(bytes, 8, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, ierr)
  call MPI_Win_fence(0, win, ierr)
  do epoch = 0, 3
    call MPI_Put(edge, 12, MPI_DOUBLE_PRECISION, 1 - rank, start, 12, MPI_DOUBLE_PRECISION, win, ierr)
    if (rank == 1 .and. epoch == 3) then
      call sleep(1)  ! by then rank 0 is in its fence
      call kill(getpid(), 9)
    end if
    call MPI_Win_fence(0, win, ierr)
  end do
end program
