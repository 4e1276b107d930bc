! One program for Fortran's three bindings, on two ranks: mpif.h, or a module with -DUSE_MPI or -DUSE_MPI_F08.
! It keeps the ledger that ledger.h describes, but books lengths in integers.
! MPI_Init, MPI_Wait and MPI_Finalize carry no site marker: through a module, gfortran 12 gives these calls the line of
! another statement in its debug information.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

program bindings
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if !defined(USE_MPI_F08) && !defined(USE_MPI)
  include 'mpif.h'
#endif
  integer, parameter :: capacity = 64, bytes_each = storage_size(0) / 8
  integer :: rank, peer, ledger, ierr, k
  integer, asynchronous :: outgoing(capacity), incoming(capacity)

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  open (newunit=ledger, file='ledger.'//achar(iachar('0') + rank))
  call book('MPI_Init', 0, 0)
  peer = 1 - rank
  outgoing = [(1000 * rank + k, k=1, capacity)]

  call blocking()
  call nonblocking()
  call persistent()
  call strided_sections()
  call derived_type_and_communicator()
  call collectives()
  call one_sided()
  call file_io()
  call paused()

  call MPI_Finalize(ierr)
  call book('MPI_Finalize', 0, 0)
  close (ledger)

contains

  subroutine book(name, sent, received)
    character(*), intent(in) :: name
    integer, intent(in) :: sent, received
    if (ierr /= MPI_SUCCESS) error stop 'a call failed'
    write (ledger, '(2a, 3(1x, i0))') 'function ', name, 1, sent * bytes_each, received * bytes_each
  end subroutine

  ! A call that sends a message to the peer.
  subroutine book_send(name, sent, received)
    character(*), intent(in) :: name
    integer, intent(in) :: sent, received
    call book(name, sent, received)
    write (ledger, '(a, 4(1x, i0))') 'message', rank, peer, 1, sent * bytes_each
  end subroutine

  ! Checks that the values are those of a rank's outgoing buffer, and wipes them.
  subroutine expect(values, owner, stride)
    integer, intent(inout) :: values(:)
    integer, intent(in) :: owner, stride
    integer :: i
    if (any(values /= [(1000 * owner + 1 + stride * i, i=0, size(values) - 1)])) error stop 'wrong data'
    values = 0
  end subroutine

  subroutine blocking()
#ifdef USE_MPI_F08
    type(MPI_Status) :: status
#else
    integer :: status(MPI_STATUS_SIZE)
#endif
    integer :: count
    if (rank == 0) then
      do count = 3, 4
        call MPI_Send(outgoing, count, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, ierr)  ! site: MPI_Send 2
        call book_send('MPI_Send', count, 0)
      end do
    else
      call MPI_Recv(incoming, capacity, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)  ! site: MPI_Recv 1
      call book('MPI_Recv', 0, 3)
      call MPI_Recv(incoming, capacity, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, status, ierr)
      call book('MPI_Recv', 0, 4)
      call MPI_Get_count(status, MPI_INTEGER, count, ierr)
      if (count /= 4) error stop 'wrong count'
      call expect(incoming(:4), 0, 1)
    end if
    call MPI_Send(outgoing, 5, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, ierr)  ! site: MPI_Send 2
    call book('MPI_Send', 0, 0)
  end subroutine

  subroutine post_pair(n, requests)
    integer, intent(in) :: n
    HANDLE(MPI_Request), intent(out) :: requests(2)
    call MPI_Irecv(incoming, capacity, MPI_INTEGER, peer, 1, MPI_COMM_WORLD, requests(1), ierr)  ! site: MPI_Irecv 6
    call book('MPI_Irecv', 0, n + peer)
    call MPI_Isend(outgoing, n + rank, MPI_INTEGER, peer, 1, MPI_COMM_WORLD, requests(2), ierr)  ! site: MPI_Isend 6
    call book_send('MPI_Isend', n + rank, 0)
  end subroutine

  subroutine nonblocking()
    HANDLE(MPI_Request) :: requests(2)
    integer :: i, which
    call post_pair(6, requests)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierr)  ! site: MPI_Waitall 2
    call book('MPI_Waitall', 0, 0)
    call expect(incoming(:6 + peer), peer, 1)

    call post_pair(9, requests)
    do i = 1, 2
      call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE, ierr)  ! site: MPI_Waitany 4
      call book('MPI_Waitany', 0, 0)
    end do
    call expect(incoming(:9 + peer), peer, 1)

    call post_pair(12, requests)
    do i = 1, 2
      call MPI_Wait(requests(i), MPI_STATUS_IGNORE, ierr)
      call book('MPI_Wait', 0, 0)
    end do
    call expect(incoming(:12 + peer), peer, 1)
  end subroutine

  subroutine persistent()
    HANDLE(MPI_Request) :: requests(2)
    integer :: i
    call MPI_Recv_init(incoming, capacity, MPI_INTEGER, peer, 2, MPI_COMM_WORLD, requests(1), ierr)
    call book('MPI_Recv_init', 0, 0)
    call MPI_Send_init(outgoing, 7, MPI_INTEGER, peer, 2, MPI_COMM_WORLD, requests(2), ierr)
    call book('MPI_Send_init', 0, 0)
    do i = 1, 3
      call MPI_Startall(2, requests, ierr)  ! site: MPI_Startall 6
      call book_send('MPI_Startall', 7, 7)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierr)
      call book('MPI_Waitall', 0, 0)
      call expect(incoming(:7), peer, 1)
    end do
    do i = 1, 2
      call MPI_Request_free(requests(i), ierr)
      call book('MPI_Request_free', 0, 0)
    end do
  end subroutine

  ! MPICH's mpi_f08 makes and frees a datatype for each section, so one handle stands for several sizes.
  subroutine strided_sections()
    integer :: n
    do n = 4, 6
      if (rank == 1) then
        call MPI_Ssend(outgoing(1:3 * n:3), n, MPI_INTEGER, 0, 3, MPI_COMM_WORLD, ierr)  ! site: MPI_Ssend 3
        call book_send('MPI_Ssend', n, 0)
      else
        call MPI_Recv(incoming(1:2 * n:2), n, MPI_INTEGER, 1, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
        call book('MPI_Recv', 0, n)
        call expect(incoming(1:2 * n:2), 1, 3)
      end if
    end do
  end subroutine

  ! With the order reversed, our world rank is the peer's rank in the new communicator.
  subroutine derived_type_and_communicator()
    HANDLE(MPI_Comm) :: reversed
    HANDLE(MPI_Datatype) :: column
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, ierr)  ! site: MPI_Comm_split 2
    call book('MPI_Comm_split', 0, 0)
    call MPI_Type_vector(5, 1, 4, MPI_INTEGER, column, ierr)
    call MPI_Type_commit(column, ierr)
    call MPI_Sendrecv(outgoing, 1, column, rank, 0, incoming, capacity, MPI_INTEGER, rank, 0, reversed, &
                      MPI_STATUS_IGNORE, ierr)
    call book_send('MPI_Sendrecv', 5, 5)
    call expect(incoming(:5), peer, 4)
    call MPI_Type_free(column, ierr)
    call MPI_Comm_free(reversed, ierr)
    call book('MPI_Comm_free', 0, 0)
  end subroutine

  subroutine collectives()
    HANDLE(MPI_Datatype) :: types(2)
    integer :: sums(3), counts(2), offsets(2)
    call MPI_Barrier(MPI_COMM_WORLD, ierr)  ! site: MPI_Barrier 2
    call book('MPI_Barrier', 0, 0)

    incoming = outgoing
    call MPI_Bcast(incoming, 11, MPI_INTEGER, 1, MPI_COMM_WORLD, ierr)  ! site: MPI_Bcast 2
    call book('MPI_Bcast', 11 * rank, 11 * peer)
    call expect(incoming(:11), 1, 1)

    sums = 1 + rank
    call MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)  ! site: MPI_Allreduce 2
    call book('MPI_Allreduce', 3, 3)
    if (any(sums /= 3)) error stop 'wrong sum'

    counts = [2, 5]
    offsets = [0, 10]
    incoming(1 + 10 * rank:10 + 10 * rank) = outgoing(:10)
    call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, incoming, counts, offsets, MPI_INTEGER, &
                        MPI_COMM_WORLD, ierr)
    call book('MPI_Allgatherv', counts(1 + rank), 7)
    call expect(incoming(1:2), 0, 1)
    call expect(incoming(11:15), 1, 1)

    if (rank == 0) then
      call MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, incoming, 4, MPI_INTEGER, 0, MPI_COMM_WORLD, ierr)
      call book('MPI_Gather', 4, 8)
      call expect(incoming(5:8), 1, 1)
    else
      call MPI_Gather(outgoing, 4, MPI_INTEGER, incoming, 0, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD, ierr)
      call book('MPI_Gather', 4, 0)
    end if

    counts = 6
    types = MPI_INTEGER
    call MPI_Alltoallw(outgoing, counts, [0, 0], types, incoming, counts, offsets * bytes_each, types, &
                       MPI_COMM_WORLD, ierr)
    call book('MPI_Alltoallw', 12, 12)
    call expect(incoming(11:16), 1, 1)
  end subroutine

  subroutine one_sided()
    HANDLE(MPI_Win) :: win
    integer(MPI_ADDRESS_KIND), parameter :: window_bytes = capacity * bytes_each, start = 0
    ! MPICH 4.0 misplaces data in a window that is not aligned as the heap is.
    integer, allocatable, asynchronous :: memory(:)
    allocate (memory(capacity))
    call MPI_Win_create(memory, window_bytes, bytes_each, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierr)
    call book('MPI_Win_create', 0, 0)
    call MPI_Win_fence(0, win, ierr)
    call book('MPI_Win_fence', 0, 0)
    call MPI_Put(outgoing, 13, MPI_INTEGER, peer, start, 13, MPI_INTEGER, win, ierr)  ! site: MPI_Put 2
    call book('MPI_Put', 13, 0)
    call MPI_Win_fence(0, win, ierr)
    call book('MPI_Win_fence', 0, 0)
    call MPI_Win_free(win, ierr)
    call book('MPI_Win_free', 0, 0)
    call expect(memory(:13), peer, 1)
  end subroutine

  subroutine file_io()
    HANDLE(MPI_File) :: file
    integer(MPI_OFFSET_KIND) :: home
    home = rank * 8 * bytes_each
    call MPI_File_open(MPI_COMM_WORLD, 'data', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, ierr)
    call book('MPI_File_open', 0, 0)
    call MPI_File_write_at_all(file, home, outgoing, 8, MPI_INTEGER, MPI_STATUS_IGNORE, ierr)
    call book('MPI_File_write_at_all', 8, 0)
    call MPI_File_read_at(file, home, incoming, 5, MPI_INTEGER, MPI_STATUS_IGNORE, ierr)  ! site: MPI_File_read_at 2
    call book('MPI_File_read_at', 0, 5)
    call expect(incoming(:5), rank, 1)
    call MPI_File_close(file, ierr)
    call book('MPI_File_close', 0, 0)
  end subroutine

  subroutine paused()
    call MPI_Pcontrol(0)
    call MPI_Barrier(MPI_COMM_WORLD, ierr)
    call MPI_Pcontrol(1)
  end subroutine

end program
