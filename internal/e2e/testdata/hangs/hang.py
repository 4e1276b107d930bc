"""Both ranks receive first. mpi4py asks for MPI_THREAD_MULTIPLE, though there is one thread."""
from mpi4py import MPI

world = MPI.COMM_WORLD
world.barrier()
print("started", flush=True)
world.recv(source=1 - world.rank)
