! Loops of the kinds that stall on memory, small enough to be stepped through between the two signals.
program kernels
  implicit none
  integer, parameter :: sigusr1 = 10
  real(8), save :: u(48, 48), v(0:47, -3:44)
  real(8), allocatable :: grid(:, :, :), next(:, :, :), x(:)
  complex(8), allocatable :: wave(:)
  integer, allocatable :: order(:)
  real(8), volatile :: sink
  integer :: n, i

  n = 40 + command_argument_count()
  allocate (grid(n, 4, 4), next(n, 4, 4), x(3*n), wave(2*n), order(3*n))
  call random_number(u)
  call random_number(v)
  call random_number(grid)
  next = 0
  x = 1
  wave = (1, 2)
  order = [(mod(i*7, 3*n) + 1, i=1, 3*n)]

  call kill(getpid(), sigusr1)
  sink = strided_sum(u, n/8, n)
  call relax(grid, next)
  call scatter(x, order, grid(:, 2, 2))
  wave(1:n) = wave(1:n)*wave(2*n:n + 1:-1)
  u(1:n, 1:n/8) = u(1:n, 1:n/8) + transpose(v(0:n/8 - 1, 1:n))
  where (grid(:, 1:2, 1) > 0.5) next(:, 1:2, 1) = grid(:, 1:2, 2)
  sink = dot_product(x(1:n), v(3, 1:n)) + maxval(next(:, 2, 2)) + sum(real(wave)) + u(n, 2)
  call kill(getpid(), sigusr1)

contains

  real(8) function strided_sum(a, rows, columns) result(total)
    real(8), intent(in) :: a(48, *)
    integer, intent(in) :: rows, columns
    integer :: i, j
    total = 0
    do i = 1, rows
      do j = 1, columns
        total = total + a(i, j)
      end do
    end do
  end function

  subroutine relax(from, to)
    real(8), intent(in) :: from(:, :, :)
    real(8), intent(inout) :: to(:, :, :)
    integer :: i, j, k
    do k = 2, size(from, 3) - 1
      do j = 2, size(from, 2) - 1
        do i = 2, size(from, 1) - 1
          to(i, j, k) = (from(i - 1, j, k) + from(i + 1, j, k) + from(i, j - 1, k) + from(i, j + 1, k) + &
                         from(i, j, k - 1) + from(i, j, k + 1))/6
        end do
      end do
    end do
  end subroutine

  subroutine scatter(to, places, values)
    real(8), intent(inout) :: to(:)
    integer, intent(in) :: places(:)
    real(8), intent(in) :: values(:)
    integer :: i
    do i = 1, size(places)
      to(places(i)) = to(places(i)) + values(mod(i, size(values)) + 1)
    end do
  end subroutine
end program
