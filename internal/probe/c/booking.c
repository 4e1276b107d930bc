#include "booking.h"

void trace_rare_start(struct thread *thread, struct operation operation, uint64_t request, int64_t read) {
  struct event event = {.request = request, .object = operation.object, .peer = operation.peer};
  bool io = operation.actions & ACTION_IO;
  if (operation.actions & ACTION_JOIN) {
    struct event part = event;
    part.bytes = io ? 0 : operation.sent;
    part.received = operation.received;
    part.number = (int64_t)instance_number(&operation);
    part.tag = operation.tag;
    part.size = operation.size;
    part.marks = operation.marks;
    tape_rare_event(thread, CODE_COLLECTIVE, &part);
  }
  if (!(operation.actions & (ACTION_IO | ACTION_ACCESS))) return;
  event.bytes = operation.sent;
  event.received = operation.received + read;
  event.op = operation.op;
  tape_rare_event(thread, io ? CODE_IO : CODE_ACCESS, &event);
}

void trace_null_access(struct call call, uint64_t window, uint8_t op) {
  if (!is_traced(call.thread) || !call.origin.record) return;
  tape_rare_event(call.thread, CODE_ACCESS, &(struct event){.object = window, .peer = PEER_NULL, .op = op});
}

int64_t count_read(struct thread *thread, struct origin origin, const void *status) {
  int64_t bytes = status ? status_bytes(status) : -1;
  if (bytes < 0) {
    count_unsized(origin);
    return 0;
  }
  count_bytes(thread, origin, KIND_RECEIVED, 1, bytes);
  return bytes;
}

void book_failure(struct call call, struct operation operation, uint64_t request, int error, const void *status) {
  if (call.origin.function == NO_FUNCTION) return;
  count_unsized(call.origin);
  int error_class = 0;
  mpi.Error_class(error, &error_class);
  if (error_class != abi.err_truncate || !(operation.actions & ACTION_RECEIVE) || !status || is_bad(&operation)) return;
  operation.marks |= MARK_FAILED;
  struct event sent = send_event(&operation, 0);
  if (operation.actions & ACTION_SEND) tape_rare_event(call.thread, CODE_SEND, &sent);
  struct event received = message_event(call.thread, &operation, status);
  received.bytes = 0;
  received.request = request;
  tape_rare_event(call.thread, CODE_RECEIVE, &received);
}

void note_unreturned(struct thread *thread) {
  const struct record *position = thread->position;
  if (position->count <= position->amount || !is_traced(thread)) return;
  uint32_t function = position->tag - tag_of(KIND_THREAD, 0);
  const struct record *counter = counter_find(thread, position->site, tag_of(KIND_CALL, function));
  if (!counter) return;
  tape_close_folds(thread, counter, 0);
  tape_call(thread, record_number(counter), position->count, position->count);
  if (is_traced(thread)) tape_commit(&thread->tape);
}
