! Named regions, as in rankscope.h. Trailing blanks are no part of a name.
module rankscope
  implicit none

  interface
    subroutine rankscope_begin(name)
      character(len=*), intent(in) :: name
    end subroutine
    subroutine rankscope_end(name)
      character(len=*), intent(in) :: name
    end subroutine
  end interface
end module
