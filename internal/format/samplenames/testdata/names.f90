module fields
  implicit none
  real(8) :: u(100, 200) ! @u
  integer :: halo(-2:5, 0:3, 4) ! @halo
  real(8), allocatable :: heap(:, :) ! @heap
  character(len=12) :: labels(5) ! @labels
  interface
    subroutine show(id, variable) bind(c)
      integer, value :: id
      type(*) :: variable
    end subroutine
  end interface
end module

! This one declares only the start of the block.
subroutine partial()
  use fields
  integer :: steps
  common /state/ steps
  call show(0, steps)
end subroutine

subroutine whole()
  use fields
  integer :: steps, flags(3) ! @steps
  real(8) :: grid(10, 0:19) ! @grid
  real :: work(50) ! @work
  complex(8), save :: kept(6, 6) ! @kept
  common /state/ steps, flags, grid
  common work
  call show(4, steps)
  call show(5, flags(3))
  call show(6, grid(7, 12))
  call show(7, work(50))
  call show(8, kept(2, 5))
end subroutine

program names
  use fields
  call show(1, u(3, 150))
  call show(2, halo(-1, 3, 2))
  call show(3, labels(4))
  call partial()
  call whole()
  allocate (heap(100021, 1)) ! @allocate
  call show(0, heap(1, 1))
end program
