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
    subroutine rankscope_sampling_begin()
    end subroutine
    subroutine rankscope_sampling_end()
    end subroutine
    ! For a contiguous array: call rankscope_register_array("u", u, storage_size(u) / 8, rank(u), shape(u))
    subroutine rankscope_register_array(name, array, element_bytes, dimensions, extents)
      use, intrinsic :: iso_fortran_env, only: int32
      character(len=*), intent(in) :: name
      type(*), intent(in) :: array(*)
      integer(int32), intent(in) :: element_bytes, dimensions, extents(*)
    end subroutine
    subroutine rankscope_unregister_array(name)
      character(len=*), intent(in) :: name
    end subroutine
  end interface
end module
