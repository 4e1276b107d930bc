// Does what its argument names. Each is legal, and easy for a recorder to get wrong. Link it with -rdynamic.
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static void (*amid_a_block)(void);

// The probe appends a block of events in four parts.
ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset) {
  if (amid_a_block && count == 4) amid_a_block();
  return syscall(SYS_pwritev, fd, parts, count, offset, 0);
}

static void *call_for_ever(void *unused) {
  for (;; pthread_testcancel()) MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
  return unused;
}

static void leave(int signal) { exit(signal != SIGALRM); }
static void ring_alarm(void) { raise(SIGALRM); }

static void cancel_self(void) {
  pthread_cancel(pthread_self());
  pthread_testcancel();
}

// Threads hand each other's request handles round, between sends and receives.
static void *exchange(void *number) {
  int tag = (int)(long)number;
  for (int i = 0; i < 20000; i++) {
    MPI_Request request;
    if (i % 2) {
      MPI_Issend(NULL, 0, MPI_BYTE, 0, tag, WORLD, &request);
      MPI_Recv(NULL, 0, MPI_BYTE, 0, tag, WORLD, IGNORE);
    } else {
      MPI_Irecv(NULL, 0, MPI_BYTE, 0, tag, WORLD, &request);
      MPI_Send(NULL, 0, MPI_BYTE, 0, tag, WORLD);
    }
    MPI_Wait(&request, IGNORE);
  }
  return NULL;
}

static void in_threads(long count, void *(*work)(void *)) {
  pthread_t threads[4];
  for (long i = 0; i < count; i++) pthread_create(&threads[i], NULL, work, (void *)i);
  for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

// One request is soon null, and the other never completes.
static void poll_null(void) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL};
  MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, WORLD, &requests[1]);
  for (int done = 0, i = 0; !done || i % 2; i++) MPI_Test(&requests[i % 2], &done, IGNORE);
}

static void probe_nobody(void) {
  MPI_Message messages[2];
  for (int i = 0; i < 2; i++) MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &messages[i], IGNORE);
  for (int i = 0; i < 2; i++) MPI_Mrecv(NULL, 0, MPI_BYTE, &messages[i], IGNORE);
}

// Rank 0 only polls while the other two work.
static void work_without_rank_0(int rank) {
  MPI_Request request;
  for (int i = 0; rank > 0 && i < 150; i++, usleep(10000)) {
    MPI_Sendrecv_replace(NULL, 0, MPI_BYTE, 3 - rank, 0, 3 - rank, 0, WORLD, IGNORE);
  }
  MPI_Ibarrier(WORLD, &request);
  for (int done = 0; !done; usleep(1000)) MPI_Test(&request, &done, IGNORE);
}

// Each session is left to free its communicator.
static int leave_communicators(void) {
#ifdef SESSIONS
  for (int i = 0; i < 3; i++) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "left", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Sendrecv_replace(NULL, 0, MPI_BYTE, 0, 0, 0, 0, comm, IGNORE);
    MPI_Session_finalize(&session);
  }
#endif
  return 0;
}

int main(int argc, char **argv) {
  const char *way = argv[argc - 1];
  if (strcmp(way, "sessions") == 0) return leave_communicators();
  int provided, rank;
  int threaded = strcmp(way, "cancel") == 0 || strcmp(way, "threads") == 0;
  MPI_Init_thread(NULL, NULL, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(WORLD, &rank);
  if (strcmp(way, "exit") == 0) {
    signal(SIGALRM, leave);
    amid_a_block = ring_alarm;
    call_for_ever(NULL);
  } else if (strcmp(way, "cancel") == 0) {
    amid_a_block = cancel_self;
    in_threads(1, call_for_ever);
    amid_a_block = NULL;
  } else if (strcmp(way, "threads") == 0) {
    in_threads(4, exchange);
  } else if (strcmp(way, "null") == 0) {
    poll_null();
  } else if (strcmp(way, "nobody") == 0) {
    probe_nobody();
  } else {
    work_without_rank_0(rank);
  }
  return MPI_Finalize();
}
