// What a call or a request does, and with whom. The profile, the trace and the list of needs are all made from this.
#pragma once

#include "call.h"
#include "context.h"
#include "need.h"

#pragma GCC visibility push(hidden)

// Where the size of what arrives is to be found.
enum arrival {
  ARRIVAL_KNOWN,    // in `received`
  ARRIVAL_MESSAGE,  // in the status of a receive
  ARRIVAL_FILE,     // in the status of a read
};

// An operation on MPI_PROC_NULL has none of these.
enum action {
  ACTION_SEND = 1 << 0,
  ACTION_RECEIVE = 1 << 1,
  ACTION_CLAIMED = 1 << 2,  // the receive is of a message that a probe has taken
  ACTION_JOIN = 1 << 3,
  ACTION_ACCESS = 1 << 4,
  ACTION_IO = 1 << 5,
  ACTION_OPAQUE = 1 << 6,
};

// The frequent wrappers keep this in registers, which a union would prevent.
struct operation {
  int64_t sent, received;
  uint64_t object;
  struct context *held;  // by a receive from any source, if its status will need translating
  uint64_t instance;     // of a collective, with its function
  int32_t size;          // of a collective's context
  int32_t peer;          // the world rank of a destination, root or target
  int32_t tag;           // of a send, or how often a persistent collective has been started
  int32_t source, source_tag;
  uint16_t marks;
  uint8_t actions, arrival, op;
};

#define NO_OPERATION ((struct operation){.peer = PEER_NONE, .source = PEER_NONE})

INLINE bool is_bad(const struct operation *operation) {
  return (operation->sent | operation->received | operation->peer | operation->source) < 0;
}

// The context that a call names, if we know it.
INLINE struct context *context_argument(struct thread *thread, const struct function *function, const word *args) {
  return context_find(thread, HAS(COMM) ? HANDLE_ARG(COMM) : HAS(WIN) ? HANDLE_ARG(WIN) : ARG(FILE));
}

// The same, where the handle is known to be good.
INLINE struct context *context_accepted(struct thread *thread, const struct function *function, const word *args) {
  struct context *context = context_argument(thread, function, args);
  return context || !HAS(COMM) ? context : context_adopt(thread, HANDLE_ARG(COMM));
}

INLINE int32_t peer_argument(struct thread *thread, struct context *context, int rank) {
  return LIKELY(context) ? context_world_rank(thread, context, rank) : PEER_NONE;
}

INLINE void address_receive(struct operation *operation, struct thread *thread, struct context *context, int source,
                            int tag) {
  if (source == abi.proc_null) return;
  operation->actions |= ACTION_RECEIVE;
  operation->source_tag = tag == abi.any_tag ? TAG_ANY : tag;
  operation->source = source == abi.any_source ? PEER_ANY : peer_argument(thread, context, source);
  if (UNLIKELY(source == abi.any_source) && context && !context->like_world) {
    context_hold(context);
    operation->held = context;
  }
}

INLINE void let_go(const struct operation *operation) {
  if (UNLIKELY(operation->held)) context_release(operation->held);
}

// Takes the next number among a context's collective calls.
INLINE void join(struct operation *operation, struct context *context, const struct function *function) {
  if (UNLIKELY(!context)) return;
  operation->actions |= ACTION_JOIN;
  operation->object = context->identity;
  operation->instance = context->record->count++ | (uint64_t)function->id << FUNCTION_SHIFT;
  operation->size = context->size;
  operation->marks |= context->marks;
}

// Gives the number back if the library has refused the call for its arguments, before any other rank could know of it.
// A file's errors are passed round, and may then differ from rank to rank.
INLINE void unjoin(struct context *context, const struct function *function, int error) {
  int error_class = 0;
  if (error) mpi.Error_class(error, &error_class);
  if (context && function->joint && error_class <= abi.err_arg && !HAS(FILE) && !HAS(NEWFILE)) context->record->count--;
}

INLINE uint64_t instance_number(const struct operation *operation) {
  return operation->instance & ((1ULL << FUNCTION_SHIFT) - 1);
}

INLINE bool has_receive_wish(const struct operation *operation) {
  return (operation->actions & (ACTION_RECEIVE | ACTION_CLAIMED)) == ACTION_RECEIVE;
}

INLINE struct wish receive_wish(const struct operation *operation) {
  return (struct wish){NEED_RECEIVE | (operation->marks & MARK_PARTITIONED ? NEED_PARTITIONED : 0), operation->object,
                       operation->source, operation->source_tag};
}

// What it needs besides a receive.
INLINE bool has_other_wish(const struct operation *operation) { return operation->actions & ~ACTION_RECEIVE; }

INLINE struct wish other_wish(const struct operation *operation) {
  struct wish wish = {NEED_OPAQUE, operation->object, operation->peer, 0};
  if (operation->actions & ACTION_SEND) {
    wish.need = NEED_SEND | (operation->marks & MARK_SYNCHRONOUS ? NEED_SYNCHRONOUS : 0) |
                (operation->marks & MARK_PARTITIONED ? NEED_PARTITIONED : 0);
    wish.detail = operation->tag;
  } else if (operation->actions & ACTION_JOIN) {
    wish.need = NEED_JOIN | (operation->tag ? NEED_RESTARTED : 0);
    wish.detail = (int64_t)operation->instance;
  } else if (operation->actions & ACTION_ACCESS) {
    wish.need = NEED_ACCESS;
  }
  return wish;
}

// Notes that the coming call may block until the operation is done.
INLINE void await(struct thread *thread, const struct operation *operation) {
  if (has_receive_wish(operation)) need_await(thread, 0, receive_wish(operation));
  if (has_other_wish(operation)) need_await(thread, 1, other_wish(operation));
}

#pragma GCC visibility pop
