! Sums a module's array along its slow index, for a fixed amount of CPU time.
module fields
  implicit none
  integer, parameter :: n = 1024
  real(8) :: field(n, 0:n - 1), weights(n)
end module

program strided
  use mpi
  use fields
  implicit none
  integer :: error, i, j
  real(8) :: total, began, now
  call mpi_init(error)
  field = 1
  weights = 2
  total = 0
  call cpu_time(began)
  now = began
  do while (now < began + 0.6)
    do i = 1, n
      do j = 0, n - 1
        total = total + field(i, j)  ! site: inner
      end do
      total = total * 0.5 + weights(i)
    end do
    call cpu_time(now)
  end do
  print *, total
  call mpi_finalize(error)
end program
