! Calls the 24 functions that GPTL wraps, on one or two ranks, with timers that outlast MPI at both ends.
program wrapped
  use mpi
  use gptl
  implicit none
  integer, parameter :: n = 100000, world = MPI_COMM_WORLD, int = MPI_INTEGER
  integer :: out(2 * n), in(2 * n), counts(2), starts(2), ones(2), steps(2), requests(2)
  integer :: status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 2), rank, ranks, peer, e
  logical :: flag

  call check(gptlsetoption(gptlsync_mpi, 1))
  call check(gptlinitialize())
  call check(gptlstart("total"))
  call mpi_init(e)
  call mpi_comm_rank(world, rank, e)
  call mpi_comm_size(world, ranks, e)
  peer = ranks - 1 - rank
  out = rank
  counts = n; starts = [0, n]; ones = 1; steps = [0, 1]

  if (ranks > 1 .and. rank == 0) then
    call mpi_send(out, n, int, peer, 0, world, e)
    call mpi_ssend(out, n, int, peer, 0, world, e)
  else if (ranks > 1) then
    call mpi_recv(in, n, int, peer, 0, world, status, e)
    call mpi_recv(in, n, int, peer, 0, world, status, e)
  end if
  call mpi_sendrecv(out, n, int, peer, 1, in, n, int, peer, 1, world, status, e)
  call mpi_irecv(in, n, int, peer, 2, world, requests(1), e)
  call mpi_iprobe(peer, 9, world, flag, status, e)
  call mpi_isend(out, n, int, peer, 2, world, requests(2), e)
  call mpi_waitall(2, requests, statuses, e)
  call mpi_issend(out, n, int, peer, 3, world, requests(1), e)
  call mpi_probe(peer, 3, world, status, e)
  call mpi_recv(in, n, int, peer, 3, world, status, e)
  call mpi_wait(requests(1), status, e)
  call mpi_test(requests(1), flag, status, e)
  call mpi_barrier(world, e)
  call mpi_bcast(out, n, int, 0, world, e)
  call mpi_allreduce(out, in, n, int, MPI_SUM, world, e)
  call mpi_gather(out, n, int, in, n, int, 0, world, e)
  call mpi_gatherv(out, n, int, in, counts, starts, int, 0, world, e)
  call mpi_scatter(out, n, int, in, n, int, 0, world, e)
  call mpi_scatterv(out, counts, starts, int, in, n, int, 0, world, e)
  call mpi_alltoall(out, 1, int, in, 1, int, world, e)
  call mpi_alltoallv(out, ones, steps, int, in, ones, steps, int, world, e)
  call mpi_reduce(out, in, n, int, MPI_SUM, 0, world, e)
  call mpi_allgather(out, n, int, in, n, int, world, e)
  call mpi_allgatherv(out, n, int, in, counts, starts, int, world, e)

  call mpi_finalize(e)
  call check(gptlstop("total"))
  call check(gptlpr(rank))
  call check(gptlnum_errors() + gptlnum_warn())
contains
  subroutine check(result)
    integer, intent(in) :: result
    if (result /= 0) error stop 'a GPTL call has failed'
  end subroutine
end program
