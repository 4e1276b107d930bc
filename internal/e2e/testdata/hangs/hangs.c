// Hangs, or seems to, in the way that its argument names. A comment marks each line that a test looks for.
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGE = 1 << 20 };  // too much for a library to buffer
#define WORLD MPI_COMM_WORLD

static int rank, word, large[LARGE];

static void receive(int from, int tag) {
  MPI_Recv(&word, 1, MPI_INT, from, tag, WORLD, MPI_STATUS_IGNORE);  // receive
}

static void send(int to, int tag) { MPI_Send(&word, 1, MPI_INT, to, tag, WORLD); }

static void compute(void) { sleep(600); }

static void cycle(void) {
  MPI_Request request;
  if (rank == 1) {
    MPI_Irecv(&word, 1, MPI_INT, 3, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);  // wait
  } else if (rank != 2) {
    receive(1, 0);
  }
}

static void sends(void) {
  MPI_Send(large, LARGE, MPI_INT, 1 - rank, 0, WORLD);  // large send
}

static void tag(void) {
  if (rank == 0) {
    send(1, 5);
  }
  receive(1 - rank, 6);
}

// Rank 1 is a step ahead of rank 0, which has its message and still needs that of the slow rank 2.
static void halo(void) {
  int in[2];
  MPI_Request requests[4];
  MPI_Status statuses[4];
  if (rank == 0) {
    for (int peer = 1; peer <= 2; peer++) {
      MPI_Irecv(&in[peer - 1], 1, MPI_INT, peer, 0, WORLD, &requests[peer - 1]);
      MPI_Isend(&word, 1, MPI_INT, peer, 0, WORLD, &requests[peer + 1]);
    }
    MPI_Waitall(4, requests, statuses);  // waitall
  } else if (rank == 1) {
    send(0, 0);
    receive(0, 0);
    receive(0, 0);
  } else {
    compute();
  }
}

static void mismatch(void) {
  if (rank == 1) {
    MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, WORLD);  // allreduce
  } else {
    MPI_Barrier(WORLD);  // barrier
  }
}

// The ranks of the communicator are in reverse order, and rank 1 is no member.
static void late(void) {
  MPI_Comm others;
  MPI_Comm_split(WORLD, rank == 1, -rank, &others);
  if (rank < 2) {
    compute();
  }
  MPI_Barrier(others);  // others
}

static void crossed(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Barrier(rank == 0 ? WORLD : copy);  // crossed
}

static void skipped(void) {
  MPI_Comm others;
  MPI_Comm_split(WORLD, rank == 2, 0, &others);
  if (rank == 0) {
    MPI_Barrier(others);  // others
  }
  MPI_Comm_free(&others);
}

static void self(void) {
  MPI_Ssend(&word, 1, MPI_INT, 0, 0, MPI_COMM_SELF);  // self
}

static void any(void) { receive(rank == 0 ? MPI_ANY_SOURCE : 0, 0); }

static void polls(void) {
  MPI_Request request;
  MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
  for (int done = 0; !done; usleep(rank * 1000)) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);  // poll
  }
}

static void fence(void) {
  MPI_Win window;
  int *base;
  MPI_Win_allocate(sizeof word, sizeof word, MPI_INFO_NULL, WORLD, &base, &window);
  MPI_Win_fence(0, window);
  if (rank == 0) {
    receive(1, 0);
  }
  MPI_Win_fence(0, window);  // fence
}

static void *receive_from_the_slow_rank(void *unused) {
  receive(2, 0);
  return unused;
}

static void threads(void) {
  pthread_t thread;
  if (rank == 2) {
    compute();
  } else if (rank == 0) {
    pthread_create(&thread, NULL, receive_from_the_slow_rank, NULL);
  }
  receive(1 - rank, 0);
}

static void crash(void) {
  if (rank == 1) {
    usleep(300000);
    raise(SIGKILL);
  }
  if (rank == 2) {
    compute();
  }
  receive(1, 0);
}

static void healthy(void) {
  for (;;) {
    int in;
    MPI_Request request;
    if (rank == 0) {
      send(1, 0);
    }
    receive(1 - rank, 0);
    if (rank == 1) {
      send(0, 0);
    }
    MPI_Irecv(&in, 1, MPI_INT, 1 - rank, 1, WORLD, &request);
    MPI_Ssend(&word, 1, MPI_INT, 1 - rank, 1, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_MAX, WORLD);
  }
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    void (*run)(void);
  } ways[] = {{"cycle", cycle},       {"sends", sends},     {"tag", tag},         {"halo", halo},
              {"mismatch", mismatch}, {"late", late},       {"crossed", crossed}, {"any", any},
              {"polls", polls},       {"fence", fence},     {"crash", crash},     {"threads", threads},
              {"healthy", healthy},   {"skipped", skipped}, {"self", self}};
  const char *way = argc > 1 ? argv[1] : "";
  int provided;
  MPI_Init_thread(&argc, &argv, strcmp(way, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Barrier(WORLD);
  if (rank == 0) {
    fputs("started\n", stdout);
    fflush(stdout);
  }
  for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
    if (strcmp(way, ways[i].name) == 0) {
      ways[i].run();
    }
  }
  MPI_Finalize();  // finalize
  return 0;
}
