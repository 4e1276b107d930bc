// The handler of calls that synchronise on a window, fences aside.
#include <stdlib.h>

#include "operation.h"
#include "polling.h"

static enum op op_of(const struct function *function, const word *args) {
  switch (function->rule) {
    case RULE_WIN_POST:
      return OP_WIN_POST;
    case RULE_WIN_START:
      return OP_WIN_START;
    case RULE_WIN_COMPLETE:
      return OP_WIN_COMPLETE;
    case RULE_WIN_WAIT:
      return OP_WIN_WAIT;
    case RULE_WIN_LOCK:
      return HAS(KIND) && INT_ARG(KIND) == abi.lock_exclusive ? OP_LOCK_EXCLUSIVE : OP_LOCK_SHARED;
    case RULE_WIN_UNLOCK:
      return OP_UNLOCK;
    case RULE_WIN_FLUSH:
      return OP_FLUSH;
    case RULE_WIN_FLUSH_LOCAL:
      return OP_FLUSH_LOCAL;
    case RULE_WIN_ATTACH:
      return OP_WIN_ATTACH;
    default:
      return OP_WIN_SYNC;
  }
}

// MPI_Win_start may block, so its group has to be read before the library has accepted it.
static void note_group(struct epoch *epoch, struct thread *thread, word group) {
  int size = size_of_group(thread, group);
  epoch->length = 0;
  if (size > epoch->capacity) {
    int32_t *larger = realloc(epoch->ranks, size * sizeof *larger);
    if (!larger) {
      run_out_of_memory();
      return;
    }
    *epoch = (struct epoch){larger, 0, size};
  }
  for (; epoch->length < size; epoch->length++) epoch->ranks[epoch->length] = member_of(thread, group, epoch->length);
}

static void await_group(struct thread *thread, const struct context *window, const struct epoch *epoch,
                        enum need need) {
  for (int i = 0; i < epoch->length && i <= NEED_LIMIT; i++) {
    need_await(thread, i, (struct wish){need, window->identity, epoch->ranks[i], 0});
  }
}

// A library may put off taking a lock until the epoch is flushed or closed.
static void await_target(struct thread *thread, const struct context *window, const struct event *event) {
  bool exclusive = event->op == OP_LOCK_EXCLUSIVE || context_holds_exclusively(window, event->peer);
  need_await(thread, 0, (struct wish){NEED_LOCK | (exclusive ? NEED_EXCLUSIVE : 0), window->identity, event->peer, 0});
}

static void before(struct thread *thread, struct context *window, const struct event *event, word group) {
  switch (event->op) {
    case OP_WIN_POST:
      note_group(&window->exposure, thread, group);
      break;
    case OP_WIN_START:
      note_group(&window->access, thread, group);
      await_group(thread, window, &window->access, NEED_ENTER);
      break;
    case OP_WIN_COMPLETE:
      await_group(thread, window, &window->access, NEED_ENTER);
      break;
    case OP_WIN_WAIT:
      await_group(thread, window, &window->exposure, NEED_EXPOSE);
      break;
    case OP_WIN_SYNC:
    case OP_WIN_ATTACH:
      break;
    default:
      await_target(thread, window, event);
  }
}

static void after(const struct call *call, struct context *window, struct event event) {
  struct thread *thread = call->thread;
  if (event.op == OP_LOCK_SHARED || event.op == OP_LOCK_EXCLUSIVE) {
    context_note_lock(thread, window, event.peer, event.op == OP_LOCK_EXCLUSIVE);
  } else if (event.op == OP_UNLOCK) {
    context_note_unlock(window, event.peer);
  }
  if (!is_traced(thread) || !call->origin.record) return;
  const struct epoch *epoch = event.op == OP_WIN_POST    ? &window->exposure
                              : event.op == OP_WIN_START ? &window->access
                                                         : NULL;
  if (epoch) event.peer = PEER_NONE;  // an empty group still opens an epoch
  for (int i = 0; i == 0 || (epoch && i < epoch->length); i++) {
    if (epoch && epoch->length) event.peer = epoch->ranks[i];
    tape_rare_event(thread, CODE_SYNCHRONISE, &event);
  }
}

int handle_window(HANDLER_PARAMS) {
  struct call call;
  if (!enter(&call, function, frame, return_address)) return pass_on(function, spelling, args);
  struct context *window = context_argument(call.thread, function, args);
  struct event event = {.peer = PEER_ANY, .bytes = ARG(EXTENT), .op = op_of(function, args)};
  if (window) event.object = window->identity;
  if (window && HAS(DEST)) event.peer = context_world_rank(call.thread, window, INT_ARG(DEST));
  bool known = window && event.peer != BAD_PEER;
  if (known) before(call.thread, window, &event, HANDLE_ARG(GROUP));
  int result = timed(&call, function, spelling, args);
  bool empty = ended_empty(call, function, args, result);
  if (known && result == 0 && !empty) after(&call, window, event);
  return leave(&call, result);
}
