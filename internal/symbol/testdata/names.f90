module halo
  implicit none
  integer, volatile :: steps = 0
contains
  subroutine exchange()
    call mpi_barrier(1) ! @exchange
    steps = steps + 1
  end subroutine
  subroutine finish()
    call mpi_barrier(5) ! @finish
  end subroutine
end module

subroutine free_standing()
  use halo
  call mpi_barrier(2) ! @free_standing
  steps = steps + 1
end subroutine

program heat
  use halo
  call exchange() ! @heat_exchange
  call free_standing()
  call mpi_barrier(3) ! @heat
  call contained() ! @heat_contained
  call finish() ! @heat_finish
  steps = steps + 1
contains
  subroutine contained()
    call mpi_barrier(4) ! @contained
    steps = steps + 1
  end subroutine
end program
