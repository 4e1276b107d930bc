c     Fixed form, with the include files.
      subroutine legacy
      implicit none
      include 'gptl.inc'
      include 'gptlmpi.inc'
      if (gptlstartstop_val('legacy', dble(gptlcpu)) .ne. 0) stop 3
      end
