// Handlers that create and free communicators, windows and files, and of other joint calls that move no payload.
#include <limits.h>
#include <stdio.h>

#include "request.h"
#include "text.h"

enum { NAME_LIMIT = 1000 };  // how many files a rank names

// Times a call, and traces its part in the collective. Returns the context, if it has one.
static struct context *take_part(struct call *call, struct operation *operation, int *result,
                                 const struct function *function, enum spelling spelling, const word *args) {
  bool has_context = function->joint || (function->rule == RULE_ASSEMBLE && HAS(COMM));
  struct context *context = has_context ? context_argument(call->thread, function, args) : NULL;
  if (function->joint) join(operation, context, function);
  if (!operation->actions) operation->actions = ACTION_OPAQUE;
  await(call->thread, operation);
  *result = timed(call, function, spelling, args);
  if (*result != 0) {
    unjoin(context, function, *result);
    return NULL;
  }
  if (has_context && !context) {
    context = context_accepted(call->thread, function, args);
    if (function->joint) join(operation, context, function);
  }
  settle_apart(*call, function, args, operation);
  return context;
}

int handle_joint(HANDLER_PARAMS) {
  struct call call;
  if (!enter(&call, function, frame, return_address)) return pass_on(function, spelling, args);
  struct operation operation = NO_OPERATION;
  int result = 0;
  take_part(&call, &operation, &result, function, spelling, args);
  return leave(&call, result);
}

// Contexts come and go during a pause too, and later events need them.
static void trace_always(const struct call *call, enum code code, const struct event *event) {
  time_events(call);
  tape_rare_event(call->thread, code, event);
}

static void name_file(const struct context *file, const char *path) {
  static int named;
  char fields[PATH_MAX];
  if (file->member != 0 || __atomic_add_fetch(&named, 1, __ATOMIC_RELAXED) > NAME_LIMIT) return;
  int length = snprintf(fields, sizeof fields, "object=%lu%cname=%.4000s", file->identity, '\0', path) + 1;
  if (tape_spend(length)) store_append(BLOCK_NAME, fields, length);
}

static struct birth birth_of(const struct context *parent, const struct operation *operation,
                             const struct function *function, const word *args) {
  struct birth birth = {.op = HAS(NEWWIN) ? OP_NEW_WINDOW : HAS(NEWFILE) ? OP_NEW_FILE : OP_NEW_COMM};
  if (function->rule == RULE_CONNECT) return birth;  // its two sides have different parents
  birth.parent = parent;
  birth.copies_parent = function->rule == RULE_DUPLICATE;
  birth.numbered = function->joint;
  birth.number = instance_number(operation);
  if (function->rule == RULE_ASSEMBLE) birth.salt = ARG(TEXT) ? mix_text(0, POINTER_ARG(TEXT)) : mix(0, INT_ARG(TAG));
  return birth;
}

// The handle that a call has made, or 0. MPICH 5 may report success for a call that it has rejected.
static word created_handle(const struct function *function, const word *args) {
  if (HAS(NEWFILE)) return ARG(NEWFILE) ? *(const word *)ARG(NEWFILE) : 0;
  const void *place = HAS(NEWWIN) ? POINTER_ARG(NEWWIN) : POINTER_ARG(NEWCOMM);
  word handle = place ? handle_at(place, 0) : 0;
  return is_null_comm(handle) ? 0 : handle;
}

int handle_create(HANDLER_PARAMS) {
  if (function->rule == RULE_CONNECT) expect_foreigners();
  struct call call;
  if (!enter(&call, function, frame, return_address)) return pass_on(function, spelling, args);
  struct operation operation = NO_OPERATION;
  int result = 0;
  const struct context *parent = take_part(&call, &operation, &result, function, spelling, args);
  word handle = result == 0 && (parent || !function->joint) ? created_handle(function, args) : 0;
  const struct context *made =
      handle ? context_create(call.thread, handle, birth_of(parent, &operation, function, args)) : NULL;
  if (made && is_traced(call.thread)) {
    trace_always(&call, CODE_CREATE,
                 &(struct event){.object = made->identity,
                                 .number = parent ? (int64_t)parent->identity : 0,
                                 .bytes = ARG(EXTENT),
                                 .peer = PEER_NONE,
                                 .tag = made->member,
                                 .size = made->size,
                                 .marks = made->marks,
                                 .op = made->op});
    if (HAS(NEWFILE)) name_file(made, POINTER_ARG(TEXT));
  }
  return leave(&call, result);
}

// Handles are also freed in callbacks, which outdates what we remember all the same.
int handle_free_context(HANDLER_PARAMS) {
  word handle = 0;
  if (LOAD(probe_state) != STATE_OFF && ARG(FREED)) {
    handle = HAS(OLDFILE) ? *(const word *)ARG(FREED) : handle_at(POINTER_ARG(FREED), 0);
  }
  struct call call;
  if (!enter(&call, function, frame, return_address)) {
    if (handle) context_forget(handle);
    return pass_on(function, spelling, args);
  }
  struct context *context = handle && handle != world_context.handle ? context_find(call.thread, handle) : NULL;
  struct operation operation = NO_OPERATION;
  join(&operation, context, function);
  await(call.thread, &operation);
  if (context) context_detach(context);
  if (handle) outdate(handle);
  int result = timed(&call, function, spelling, args);
  if (context && result == 0) {
    settle_apart(call, function, args, &operation);
    trace_always(&call, CODE_FREE, &(struct event){.object = operation.object, .peer = PEER_NONE});
    context_release(context);
  } else if (context) {
    context_attach(context);
  }
  return leave(&call, result);
}
