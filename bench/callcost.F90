! callcost.c in Fortran, through mpi_f08, which has the most frames between the program and the C interface.
program callcost
  use mpi_f08
  implicit none
  integer, parameter :: rounds = 20, iterations = 100000
  double precision, asynchronous :: out(512) = 0, in(512)

  call MPI_Init()
  call measure('null_send', 1, 1)
  call measure('same_exchange', 2, 3)
  call measure('varied_exchange', 3, 3)
  call MPI_Finalize()

contains

  subroutine exchange(count, tag)
    integer, intent(in) :: count, tag
    type(MPI_Request) :: request
    call MPI_Irecv(in, count, MPI_DOUBLE_PRECISION, 0, tag, MPI_COMM_WORLD, request)
    call MPI_Send(out, count, MPI_DOUBLE_PRECISION, 0, tag, MPI_COMM_WORLD)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
  end subroutine

  subroutine measure(name, which, calls_per_step)
    character(*), intent(in) :: name
    integer, intent(in) :: which, calls_per_step
    double precision :: best, start, finish
    integer :: round, i
    best = huge(best)
    do round = 0, rounds - 1
      call cpu_time(start)
      do i = round*iterations, (round + 1)*iterations - 1
        select case (which)
        case (1)
          call MPI_Send(out, 1, MPI_DOUBLE_PRECISION, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
        case (2)
          call exchange(1, 0)
        case (3)
          call exchange(1 + mod(i, 61), mod(i, 32749))
        end select
      end do
      call cpu_time(finish)
      best = min(best, finish - start)
    end do
    print '(a, 1x, f0.1)', name, best*1d9/iterations/calls_per_step
  end subroutine

end program
