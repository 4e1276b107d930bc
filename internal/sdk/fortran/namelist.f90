! Sets options from the group &gptlnl. As in GPTL, only a value that differs from its default here is applied.
subroutine gptlprocess_namelist(filename, unitno, outret)
  implicit none
  include 'gptl.inc'
  character(len=*), intent(in) :: filename
  integer, intent(in) :: unitno
  integer, intent(out) :: outret

  logical :: sync_mpi, wall, cpu, abort_on_error, overhead, verbose, percent, persec, multiplex, onlyprint_rank0
  logical :: dopr_preamble, dopr_threadsort, dopr_multparent, dopr_collision, dopr_memusage
  integer :: depthlimit, maxthreads, tablesize
  character(len=64) :: utr, print_method, eventlist(99)
  namelist /gptlnl/ sync_mpi, wall, cpu, abort_on_error, overhead, verbose, percent, persec, multiplex, &
    onlyprint_rank0, dopr_preamble, dopr_threadsort, dopr_multparent, dopr_collision, dopr_memusage, &
    depthlimit, maxthreads, tablesize, utr, print_method, eventlist
  character(len=256) :: message
  integer :: status, ignored

  sync_mpi = .false.; cpu = .false.; abort_on_error = .false.; verbose = .false.; percent = .false.
  multiplex = .false.; onlyprint_rank0 = .false.; dopr_memusage = .false.
  wall = .true.; overhead = .true.; persec = .true.
  dopr_preamble = .true.; dopr_threadsort = .true.; dopr_multparent = .true.; dopr_collision = .true.
  depthlimit = 99999; maxthreads = -1; tablesize = 1023
  utr = 'gettimeofday'; print_method = 'full_tree'; eventlist = ''

  open (unit=unitno, file=filename, status='old', action='read', iostat=status, iomsg=message)
  if (status == 0) then
    read (unitno, nml=gptlnl, iostat=status, iomsg=message)
    close (unitno)
    if (status < 0) call read_with_final_newline()
  end if
  if (status < 0) message = 'it has no whole group &gptlnl, or one with a value of the wrong type'
  if (status /= 0) then
    write (*, '(4a)') 'gptlprocess_namelist: cannot read ', trim(filename), ': ', trim(message)
    outret = -1
    return
  end if

  if (verbose) ignored = gptlsetoption(GPTLverbose, 1)
  if (abort_on_error) ignored = gptlsetoption(GPTLabort_on_error, 1)
  if (onlyprint_rank0) ignored = gptlsetoption(GPTLonlyprint_rank0, 1)
  if (sync_mpi) ignored = gptlsetoption(GPTLsync_mpi, 1)
  if (cpu) ignored = gptlsetoption(GPTLcpu, 1)
  if (percent) ignored = gptlsetoption(GPTLpercent, 1)
  if (multiplex) ignored = gptlsetoption(GPTLmultiplex, 1)
  if (dopr_memusage) ignored = gptlsetoption(GPTLdopr_memusage, 1)
  if (.not. wall) ignored = gptlsetoption(GPTLwall, 0)
  if (.not. overhead) ignored = gptlsetoption(GPTLoverhead, 0)
  if (.not. persec) ignored = gptlsetoption(GPTLpersec, 0)
  if (.not. dopr_preamble) ignored = gptlsetoption(GPTLdopr_preamble, 0)
  if (.not. dopr_threadsort) ignored = gptlsetoption(GPTLdopr_threadsort, 0)
  if (.not. dopr_multparent) ignored = gptlsetoption(GPTLdopr_multparent, 0)
  if (.not. dopr_collision) ignored = gptlsetoption(GPTLdopr_collision, 0)
  if (depthlimit /= 99999) ignored = gptlsetoption(GPTLdepthlimit, depthlimit)
  if (maxthreads /= -1) ignored = gptlsetoption(GPTLmaxthreads, maxthreads)
  if (tablesize /= 1023) ignored = gptlsetoption(GPTLtablesize, tablesize)

  select case (utr)
  case ('gettimeofday')
  case ('nanotime'); ignored = gptlsetutr(GPTLnanotime)
  case ('read_real_time'); ignored = gptlsetutr(GPTLread_real_time)
  case ('mpiwtime'); ignored = gptlsetutr(GPTLmpiwtime)
  case ('clockgettime'); ignored = gptlsetutr(GPTLclockgettime)
  case default; write (*, '(2a)') 'gptlprocess_namelist: ignoring the unknown utr ', trim(utr)
  end select

  select case (print_method)
  case ('full_tree')
  case ('first_parent'); ignored = gptlsetoption(GPTLprint_method, GPTLfirst_parent)
  case ('last_parent'); ignored = gptlsetoption(GPTLprint_method, GPTLlast_parent)
  case ('most_frequent'); ignored = gptlsetoption(GPTLprint_method, GPTLmost_frequent)
  case default; write (*, '(2a)') 'gptlprocess_namelist: ignoring the unknown print_method ', trim(print_method)
  end select
  outret = 0

contains

  ! Some run-time libraries take a group that ends with the file's last byte for one that is cut short.
  subroutine read_with_final_newline()
    integer, parameter :: most_bytes = 16 * 1024 * 1024
    character(len=:), allocatable :: text
    integer :: bytes, trouble, first, i
    open (unit=unitno, file=filename, status='old', action='read', access='stream', iostat=trouble)
    if (trouble /= 0) return
    inquire (unit=unitno, size=bytes)
    allocate (character(len=max(0, min(bytes, most_bytes))) :: text)
    read (unitno, iostat=trouble) text
    close (unitno)
    if (trouble == 0) open (unit=unitno, status='scratch', iostat=trouble)
    if (trouble /= 0) return
    first = 1
    do i = 1, len(text) + 1
      if (i <= len(text)) then
        if (text(i:i) /= achar(10)) cycle
      end if
      write (unitno, '(a)', iostat=trouble) text(first:i - 1)
      first = i + 1
    end do
    rewind (unitno, iostat=trouble)
    read (unitno, nml=gptlnl, iostat=status, iomsg=message)
    close (unitno)
  end subroutine
end subroutine
