! The Fortran modules, with no MPI. Reads options from the file gptlnl.
program modules
  use gptl
  use rankscope
  implicit none
  character(len=12) :: name
  integer :: status, handle, count, running
  integer(8) :: counters
  real(8) :: wall, user, system

  call gptlprocess_namelist('gptlnl', 11, status)
  if (status /= 0) stop 4
  call check(gptlinitialize())
  name = 'region'
  handle = 0
  call rankscope_begin(name)
  call check(gptlstart('x   '))
  call check(gptlstart_handle('x', handle))
  call check(gptlstop_handle('x'//char(0), handle))
  call check(gptlstop('x   '))
  call rankscope_end('region')
  call check(gptlquery('x', 0, count, running, wall, user, system, counters, 0))
  call check(count - 1 + running)
  call check(gptlget_regionname(0, 2, name))
  if (name /= 'x') error stop 'the name is not padded'

  call check(gptlstart_threadohd_outer('loop'))
  !$omp parallel num_threads(2)
  call check(gptlstart_threadohd_inner('loop'))
  call check(gptlstop_threadohd_inner('loop'))
  !$omp end parallel
  call check(gptlstop_threadohd_outer('loop'))
  call legacy()
  call check(gptlpr_file('timing.out'))
  call check(gptlnum_errors())
  call check(gptl_papilibraryinit() + 1)
contains
  subroutine check(result)
    integer, intent(in) :: result
    if (result /= 0) error stop 'a GPTL call has failed'
  end subroutine
end program
