#include "search.h"

void book_found(struct call call, const struct function *function, const word *args) {
  struct thread *thread = call.thread;
  if (!HAS(MESSAGE) && !is_traced(thread)) return;
  struct context *context = context_accepted(thread, function, args);
  if (!context || !ARG(STATUS)) return;
  struct operation operation = NO_OPERATION;
  operation.object = context->identity;
  address_receive(&operation, thread, context, INT_ARG(SOURCE), INT_ARG(RECVTAG));
  if (!operation.actions) return;
  struct event event = message_event(thread, &operation, POINTER_ARG(STATUS));
  let_go(&operation);
  if (HAS(MESSAGE) && ARG(MESSAGE)) {
    operation = (struct operation){.object = event.object,
                                   .peer = PEER_NONE,
                                   .source = event.peer,
                                   .source_tag = event.tag,
                                   .actions = ACTION_RECEIVE | ACTION_CLAIMED};
    count_arrival(thread, event.peer);
    event.request =
        request_open(&call, message_key(handle_at(POINTER_ARG(MESSAGE), 0)), 0, 0, &operation, false, false);
  }
  if (call.origin.record && event.bytes >= 0) tape_rare_event(thread, CODE_PROBE, &event);
}
