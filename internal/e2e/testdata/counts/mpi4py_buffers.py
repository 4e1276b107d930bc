"""mpi4py's buffer methods, on two ranks. It keeps the ledger that ledger.h describes, but books lengths in ints."""

from array import array

from mpi4py import MPI

INT = array("i").itemsize
world = MPI.COMM_WORLD
rank = world.rank
peer = 1 - rank
ledger = open(f"ledger.{rank}", "w")


def book(name, sent=0, received=0):
    print("function", name, 1, sent * INT, received * INT, file=ledger)


def book_send(name, sent, received=0):
    book(name, sent, received)
    print("message", rank, peer, 1, sent * INT, file=ledger)


def payload(n, owner=rank):
    return array("i", range(1000 * owner, 1000 * owner + n))


def room(n):
    return array("i", [0] * n)


def blocking():
    if rank == 0:
        world.Send(payload(3), 1)
        book_send("MPI_Send", 3)
        world.Ssend(payload(4), 1)
        book_send("MPI_Ssend", 4)
        return
    data = room(50)
    world.Recv(data)
    book("MPI_Recv", received=3)
    message = world.Mprobe()
    book("MPI_Mprobe")
    message.Recv(data)
    book("MPI_Mrecv", received=4)
    assert data[:4] == payload(4, 0)


def nonblocking():
    data = room(50)
    requests = [world.Irecv(data, peer), world.Isend(payload(5 + rank), peer)]
    book("MPI_Irecv", received=5 + peer)
    book_send("MPI_Isend", 5 + rank)
    MPI.Request.Waitall(requests)
    book("MPI_Waitall")
    assert data[: 5 + peer] == payload(5 + peer, peer)


def persistent():
    data = room(50)
    requests = [world.Recv_init(data, peer), world.Send_init(payload(7), peer)]
    book("MPI_Recv_init")
    book("MPI_Send_init")
    for _ in range(2):
        MPI.Prequest.Startall(requests)
        book_send("MPI_Startall", 7, 7)
        MPI.Request.Waitall(requests)
        book("MPI_Waitall")
    assert data[:7] == payload(7, peer)
    for request in requests:
        request.Free()
        book("MPI_Request_free")


def derived_type_and_communicator():
    backwards = world.Split(0, -rank)
    book("MPI_Comm_split")
    column = MPI.INT.Create_vector(4, 1, 3).Commit()
    data = room(50)
    backwards.Sendrecv([payload(12), 1, column], 1 - backwards.rank, recvbuf=data)
    book_send("MPI_Sendrecv", 4, 4)
    assert data[:4] == payload(12, peer)[::3]
    column.Free()
    backwards.Free()
    book("MPI_Comm_free")


def collectives():
    world.Barrier()
    book("MPI_Barrier")
    data = payload(9)
    world.Bcast(data, root=1)
    book("MPI_Bcast", 9 * rank, 9 * peer)
    assert data == payload(9, 1)

    data = array("i", [1 + rank] * 6)
    world.Allreduce(MPI.IN_PLACE, data)
    book("MPI_Allreduce", 6, 6)
    assert data[5] == 3

    counts, data = [2, 5], room(7)
    world.Gatherv(payload(counts[rank]), [data, counts] if rank == 0 else None)
    book("MPI_Gatherv", counts[rank], 7 * peer)
    request = world.Iallgatherv(payload(counts[rank]), [data, counts])
    book("MPI_Iallgatherv", counts[rank], 7)
    request.Wait()
    book("MPI_Wait")
    assert data == payload(2, 0) + payload(5, 1)


def one_sided():
    win = MPI.Win.Allocate(16 * INT, INT, comm=world)
    book("MPI_Win_allocate")
    sent, data = payload(11), room(10)
    win.Lock(peer)
    book("MPI_Win_lock")
    win.Put(sent, peer)
    book("MPI_Put", sent=11)
    win.Flush(peer)
    book("MPI_Win_flush")
    win.Get(data, peer)
    book("MPI_Get", received=10)
    win.Unlock(peer)
    book("MPI_Win_unlock")
    assert data == payload(10)
    win.Free()
    book("MPI_Win_free")


def file_io():
    file = MPI.File.Open(world, "data", MPI.MODE_CREATE | MPI.MODE_RDWR)
    book("MPI_File_open")
    file.Write_at_all(8 * INT * rank, payload(8))
    book("MPI_File_write_at_all", sent=8)
    data = room(5)
    file.Read_at(8 * INT * rank, data)
    book("MPI_File_read_at", received=5)
    assert data == payload(5)
    file.Close()
    book("MPI_File_close")


# mpi4py starts MPI when it is imported, and ends it when Python exits.
book("MPI_Init_thread")
book("MPI_Finalize")
blocking()
nonblocking()
persistent()
derived_type_and_communicator()
collectives()
one_sided()
file_io()
ledger.close()
