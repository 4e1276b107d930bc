! The interface of GPTL 8. The module has no code, so programs need no object of it.
module gptl
  implicit none
  include 'gptlconst.inc'

  interface
    integer function gptlsetoption(option, val)
      integer :: option, val
    end function
    integer function gptlsetutr(option)
      integer :: option
    end function
    integer function gptlinitialize()
    end function
    integer function gptlfinalize()
    end function
    integer function gptlenable()
    end function
    integer function gptldisable()
    end function
    integer function gptlreset()
    end function
    integer function gptlreset_timer(name)
      character(len=*) :: name
    end function
    integer function gptlstart(name)
      character(len=*) :: name
    end function
    integer function gptlstop(name)
      character(len=*) :: name
    end function
    integer function gptlinit_handle(name, handle)
      character(len=*) :: name
      integer :: handle
    end function
    integer function gptlstart_handle(name, handle)
      character(len=*) :: name
      integer :: handle
    end function
    integer function gptlstop_handle(name, handle)
      character(len=*) :: name
      integer :: handle
    end function
    integer function gptlstartstop_val(name, value)
      character(len=*) :: name
      real(8) :: value
    end function
    integer function gptlpr(procid)
      integer :: procid
    end function
    integer function gptlpr_file(file)
      character(len=*) :: file
    end function
    integer function gptlstamp(wall, usr, sys)
      real(8) :: wall, usr, sys
    end function
    integer function gptlquery(name, t, count, onflg, wallclock, usr, sys, papicounters_out, maxcounters)
      character(len=*) :: name
      integer :: t, count, onflg
      real(8) :: wallclock, usr, sys
      integer(8) :: papicounters_out
      integer :: maxcounters
    end function
    integer function gptlget_wallclock(name, t, value)
      character(len=*) :: name
      integer :: t
      real(8) :: value
    end function
    integer function gptlget_wallclock_latest(name, t, value)
      character(len=*) :: name
      integer :: t
      real(8) :: value
    end function
    integer function gptlget_count(name, t, count)
      character(len=*) :: name
      integer :: t, count
    end function
    integer function gptlget_threadwork(name, maxwork, imbal)
      character(len=*) :: name
      real(8) :: maxwork, imbal
    end function
    integer function gptlget_nregions(t, nregions)
      integer :: t, nregions
    end function
    integer function gptlget_regionname(t, region, name)
      integer :: t, region
      character(len=*) :: name
    end function
    integer function gptlnum_errors()
    end function
    integer function gptlnum_warn()
    end function
    integer function gptlget_memusage(rss)
      real(4) :: rss
    end function
    integer function gptlget_procsiz(procsiz, rss)
      real(4) :: procsiz, rss
    end function
    integer function gptlprint_memusage(str)
      character(len=*) :: str
    end function
    integer function gptl_papilibraryinit()
    end function
    integer function gptlevent_name_to_code(str, code)
      character(len=*) :: str
      integer :: code
    end function
    integer function gptlevent_code_to_name(code, str)
      integer :: code
      character(len=*) :: str
    end function
    integer function gptlget_eventvalue(timername, eventname, t, value)
      character(len=*) :: timername, eventname
      integer :: t
      real(8) :: value
    end function
    integer function gptlpr_summary(fcomm)
      integer :: fcomm
    end function
    integer function gptlpr_summary_file(fcomm, name)
      integer :: fcomm
      character(len=*) :: name
    end function
    integer function gptlbarrier(fcomm, name)
      integer :: fcomm
      character(len=*) :: name
    end function
    integer function gptlstart_threadohd_outer(name)
      character(len=*) :: name
    end function
    integer function gptlstart_threadohd_inner(name)
      character(len=*) :: name
    end function
    integer function gptlstop_threadohd_inner(name)
      character(len=*) :: name
    end function
    integer function gptlstop_threadohd_outer(name)
      character(len=*) :: name
    end function
    subroutine gptlprocess_namelist(filename, unitno, outret)
      character(len=*) :: filename
      integer :: unitno, outret
    end subroutine
  end interface
end module
