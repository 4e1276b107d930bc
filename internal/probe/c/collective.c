// The handler of collective calls. docs/counting.md has the rules. An argument that the standard says is
// ignored may be anything, so each rule reads only those that count on this rank.
#include "collective.h"

#include <unistd.h>

#include "request.h"

bool sync_agreed;

// The blocks on one side of a collective: all alike, or with a count (and a type) for each.
struct side {
  struct thread *thread;
  int64_t count;
  word type;
  const void *counts, *types;
  bool wide;
};

static int64_t block(const struct side *side, int i) {
  int64_t count = !side->counts ? side->count
                  : side->wide  ? ((const int64_t *)side->counts)[i]
                                : ((const int *)side->counts)[i];
  return count ? payload_bytes(side->thread, count, side->types ? handle_at(side->types, i) : side->type) : 0;
}

static int64_t blocks(const struct side *side, int n) {
  if (!side->counts) return n ? n * block(side, 0) : 0;
  int64_t bytes = 0;
  for (int i = 0; i < n; i++) bytes += block(side, i);
  return bytes;
}

struct volume {
  int64_t sent, received;
};

struct membership {
  int rank, size;
  int partners;  // the size of the other group of an intercommunicator, or else `size`
  bool inter;
};

static struct membership membership_of(word comm) {
  struct membership m = {0};
  int inter = 0;
  mpi.Comm_rank(comm, &m.rank);
  mpi.Comm_size(comm, &m.size);
  mpi.Comm_test_inter(comm, &inter);
  m.inter = inter;
  m.partners = m.size;
  if (inter) mpi.Comm_remote_size(comm, &m.partners);
  return m;
}

// With `gather` the one block that a rank sends goes to all its neighbours, and counts once.
static struct volume among_neighbours(word comm, const struct side *send, const struct side *receive, bool gather) {
  struct volume volume = {0};
  int topology = 0;
  int sources = 0;
  int destinations = 0;
  mpi.Topo_test(comm, &topology);
  if (topology == abi.cart) {
    int dimensions = 0;
    mpi.Cartdim_get(comm, &dimensions);
    for (int i = 0; i < 2 * dimensions; i++) {
      int neighbours[2];
      mpi.Cart_shift(comm, i / 2, 1, &neighbours[0], &neighbours[1]);
      if (neighbours[i % 2] == abi.proc_null) continue;
      volume.sent = (gather ? 0 : volume.sent) + block(send, i);
      volume.received += block(receive, i);
    }
    return volume;
  }
  if (topology == abi.graph) {
    mpi.Graph_neighbors_count(comm, membership_of(comm).rank, &sources);
    destinations = sources;
  } else if (topology != ABI_UNDEFINED) {
    int weighted = 0;
    mpi.Dist_graph_neighbors_count(comm, &sources, &destinations, &weighted);
  }
  volume.sent = blocks(send, gather ? destinations > 0 : destinations);
  volume.received = blocks(receive, sources);
  return volume;
}

static struct volume moved(int64_t sent, int64_t received) { return (struct volume){sent, received}; }

static struct side receiving_side(struct thread *thread, const struct function *function, const word *args) {
  return (struct side){thread,
                       count_argument(function, args, ROLE_RECVCOUNT),
                       HANDLE_ARG(RECVTYPE),
                       POINTER_ARG(RECVCOUNTS),
                       POINTER_ARG(RECVTYPES),
                       function->wide_counts};
}

static struct volume measure(struct thread *thread, const struct function *function, const word *args) {
  const struct side send = {thread,
                            count_argument(function, args, ROLE_SENDCOUNT),
                            HANDLE_ARG(SENDTYPE),
                            POINTER_ARG(SENDCOUNTS),
                            POINTER_ARG(SENDTYPES),
                            function->wide_counts};
  const struct side receive = receiving_side(thread, function, args);
  word comm = HANDLE_ARG(COMM);
  if (is_null_comm(comm)) return moved(BAD_BYTES, 0);
  switch (function->rule) {
    case RULE_BARRIER:
      return moved(0, 0);
    case RULE_ALLREDUCE:
      return moved(block(&send, 0), block(&receive, 0));
    case RULE_NEIGHBOR_ALLGATHER:
    case RULE_NEIGHBOR_ALLTOALL:
      return among_neighbours(comm, &send, &receive, function->rule == RULE_NEIGHBOR_ALLGATHER);
    default:
      break;
  }

  struct membership m = membership_of(comm);
  if (INT_ARG(ROOT) >= m.partners || (INT_ARG(ROOT) < 0 && !m.inter)) return moved(BAD_BYTES, 0);
  bool is_root = INT_ARG(ROOT) == (m.inter ? abi.root : m.rank);
  bool takes_part = !m.inter || INT_ARG(ROOT) >= 0;  // as one of the many
  bool in_place = ARG(SENDBUF) == abi.in_place;
  switch (function->rule) {
    case RULE_BCAST:
      return moved(is_root ? block(&send, 0) : 0, takes_part && !is_root ? block(&receive, 0) : 0);
    case RULE_REDUCE:
      return moved(takes_part ? block(&send, 0) : 0, is_root ? block(&receive, 0) : 0);
    case RULE_GATHER:
      return moved(takes_part ? block(in_place ? &receive : &send, m.rank) : 0,
                   is_root ? blocks(&receive, m.partners) : 0);
    case RULE_SCATTER:
      in_place = is_root && ARG(RECVBUF) == abi.in_place;
      return moved(is_root ? blocks(&send, m.partners) : 0,
                   takes_part ? block(in_place ? &send : &receive, m.rank) : 0);
    case RULE_ALLGATHER:
      return moved(block(in_place ? &receive : &send, m.rank), blocks(&receive, m.partners));
    case RULE_ALLTOALL:
      return moved(blocks(in_place ? &receive : &send, m.partners), blocks(&receive, m.partners));
    case RULE_EXSCAN:
      return moved(block(&send, 0), m.rank ? block(&receive, 0) : 0);
    case RULE_REDUCE_SCATTER:
      return moved(blocks(&receive, m.size), block(&receive, m.rank));
    default:
      return moved(0, 0);
  }
}

// GPTL has its own rules, in docs/timers.md, which turn on the block that a rank passes to itself.
static COLD int64_t bytes_for_gptl(struct thread *thread, const struct context *context,
                                   const struct function *function, const word *args, struct volume volume) {
  int64_t all = volume.sent + volume.received;
  if (!context || (context->marks & MARK_INTER)) return all;
  bool is_root = INT_ARG(ROOT) == context->member;
  bool varies = HAS(SENDCOUNTS) || HAS(RECVCOUNTS);
  struct side receive = receiving_side(thread, function, args);
  switch (function->rule) {
    case RULE_REDUCE:
      return volume.sent;
    case RULE_GATHER:
      return !is_root ? volume.sent : varies ? volume.received - volume.sent : volume.received;
    case RULE_SCATTER:
      return is_root && varies ? volume.sent : is_root || varies ? 2 * volume.received : volume.received;
    case RULE_ALLGATHER:
      return volume.sent * (context->size - 2) + volume.received;
    case RULE_ALLTOALL:
      return all - 2 * (varies ? block(&receive, context->member) : volume.received / context->size);
    default:
      return all;
  }
}

// Every member must come to the same answer, so it may not depend on pauses or on failures of ours.
static bool needs_barrier(const struct function *function, const word *args) {
  while (UNLIKELY(LOAD(timers.agreeing))) usleep(1000);
  if (!LOAD(sync_agreed) || function->mode != MODE_BLOCKING || function->rule == RULE_BARRIER) return false;
  word comm = HANDLE_ARG(COMM);
  return !is_null_comm(comm) && comm_is_within_job(self.thread, comm);
}

// Takes the call's number, and names its root. Both ends of an intercommunicator do that alike, but for the ranks that
// pass MPI_PROC_NULL.
static void address(struct operation *operation, struct thread *thread, struct context *context,
                    const struct function *function, const word *args) {
  join(operation, context, function);
  if (!context || !HAS(ROOT)) return;
  if (INT_ARG(ROOT) >= 0) {
    operation->peer = context_world_rank(thread, context, INT_ARG(ROOT));
  } else if (INT_ARG(ROOT) == abi.root) {
    operation->peer = header->rank;
  }
}

int handle_collective(HANDLER_PARAMS) {
  struct call call;
  if (!enter(&call, function, frame, return_address)) {
    if (!is_nested(frame) && needs_barrier(function, args)) mpi.Barrier(HANDLE_ARG(COMM));
    return pass_on(function, spelling, args);
  }
  struct thread *thread = call.thread;
  bool barrier = needs_barrier(function, args);
  bool early = requests.threaded;  // see handle.h
  struct operation operation = NO_OPERATION;
  struct context *context = early ? context_accepted(thread, function, args) : context_argument(thread, function, args);
  address(&operation, thread, context, function, args);
  await(thread, &operation);
  struct volume volume = early ? measure(thread, function, args) : moved(0, 0);
  start_clock(&call, function);
  uint64_t waited = 0;
  if (barrier) {
    mpi.Barrier(HANDLE_ARG(COMM));
    waited = clock_tick() - call.start;
    if (has_timers(&call)) timers_call_waited(function, waited);
  }
  int result = invoke(function, spelling, args);
  stop_clock(&call, function);
  if (barrier && call.origin.record) {
    count_part(&call, KIND_SYNC, waited);
    tape_rare_event(thread, CODE_SYNC_WAIT, &(struct event){.bytes = (int64_t)waited, .peer = PEER_NONE});
  }
  if (result == 0) {
    if (!context) address(&operation, thread, context_accepted(thread, function, args), function, args);
    if (!early) volume = measure(thread, function, args);
    operation.sent = volume.sent;
    operation.received = volume.received;
    if (UNLIKELY(call.origin.ticket) && function->mode != MODE_PERSISTENT && !is_bad(&operation)) {
      timers_add_bytes(call.origin.ticket, function->id, bytes_for_gptl(thread, context, function, args, volume));
      call.origin.ticket = 0;
    }
    settle_apart(call, function, args, &operation);
  }
  if (result != 0 || is_bad(&operation)) unjoin(context, function, result);
  return leave(&call, result);
}
