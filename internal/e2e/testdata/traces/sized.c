// Three ranks pass messages of all kinds, and each size from 1 to the number of messages occurs once. All ranks draw
// the same plan for a round from the seed. Receives that name their source and tag are posted before those with
// wildcards, which take what is left, and all end in the reverse order.
#include "expect.h"

enum { RANKS = 3, COMMS = 3, ROUNDS = 10, PER_ROUND = 60, LARGEST = ROUNDS * PER_ROUND };

static MPI_Comm comms[COMMS];  // in communicator c, world rank r is (r + c) % RANKS
static char out[LARGEST], in[PER_ROUND][LARGEST];

static struct message { int comm, from, to, tag, wildcard, send_kind, receive_kind; } plan[PER_ROUND];

static int draw(int choices) { return rand() / 16 % choices; }

static void post_send(const struct message *m, int bytes, MPI_Request *request) {
  int to = (m->to + m->comm) % RANKS;
  if (m->send_kind == 0) CALL(MPI_Isend(out, bytes, MPI_BYTE, to, m->tag, comms[m->comm], request));
  if (m->send_kind == 1) CALL(MPI_Issend(out, bytes, MPI_BYTE, to, m->tag, comms[m->comm], request));
  if (m->send_kind == 2) {
    CALL(MPI_Send_init(out, bytes, MPI_BYTE, to, m->tag, comms[m->comm], request));
    CALL(MPI_Start(request));
  }
}

enum { BLOCKING, IMMEDIATE, PERSISTENT, CLAIMED, CLAIMED_IMMEDIATE, RECEIVE_KINDS };

static void post_receive(const struct message *m, char *buffer, MPI_Request *request, MPI_Message *claimed) {
  int from = m->wildcard ? MPI_ANY_SOURCE : (m->from + m->comm) % RANKS, tag = m->wildcard ? MPI_ANY_TAG : m->tag;
  MPI_Comm comm = comms[m->comm];
  if (m->receive_kind == BLOCKING) CALL(MPI_Recv(buffer, LARGEST, MPI_BYTE, from, tag, comm, IGNORE));
  if (m->receive_kind == IMMEDIATE) CALL(MPI_Irecv(buffer, LARGEST, MPI_BYTE, from, tag, comm, request));
  if (m->receive_kind == PERSISTENT) {
    CALL(MPI_Recv_init(buffer, LARGEST, MPI_BYTE, from, tag, comm, request));
    CALL(MPI_Start(request));
  }
  if (m->receive_kind >= CLAIMED) CALL(MPI_Mprobe(from, tag, comm, claimed, IGNORE));
}

static void complete(MPI_Request *request) {
  if (*request != MPI_REQUEST_NULL) CALL(MPI_Wait(request, IGNORE));
  if (*request != MPI_REQUEST_NULL) CALL(MPI_Request_free(request));
}

static void play(int round) {
  MPI_Request sends[PER_ROUND], receives[PER_ROUND];
  MPI_Message claimed[PER_ROUND];
  for (int i = 0; i < PER_ROUND; i++) {
    plan[i] = (struct message){draw(COMMS), draw(RANKS), draw(RANKS), draw(2), draw(2), draw(3), draw(RECEIVE_KINDS)};
    sends[i] = receives[i] = MPI_REQUEST_NULL;
    if (plan[i].from == rank) post_send(&plan[i], round * PER_ROUND + i + 1, &sends[i]);
  }
  for (int wildcard = 0; wildcard <= 1; wildcard++) {
    for (int i = 0; i < PER_ROUND; i++) {
      if (plan[i].to == rank && plan[i].wildcard == wildcard) post_receive(&plan[i], in[i], &receives[i], &claimed[i]);
    }
  }
  for (int i = PER_ROUND - 1; i >= 0; i--) {
    if (plan[i].to != rank) continue;
    if (plan[i].receive_kind == CLAIMED) CALL(MPI_Mrecv(in[i], LARGEST, MPI_BYTE, &claimed[i], IGNORE));
    if (plan[i].receive_kind == CLAIMED_IMMEDIATE)
      CALL(MPI_Imrecv(in[i], LARGEST, MPI_BYTE, &claimed[i], &receives[i]));
    complete(&receives[i]);
  }
  for (int i = PER_ROUND - 1; i >= 0; i--) complete(&sends[i]);
  CALL(MPI_Barrier(WORLD));
}

int main(void) {
  start(RANKS);
  srand(1);
  for (int c = 0; c < COMMS; c++) CALL(MPI_Comm_split(WORLD, 0, (rank + c) % RANKS, &comms[c]));
  for (int round = 0; round < ROUNDS; round++) play(round);
  return finish();
}
