// A call's site is its return address, unless that lies in a language binding (Fortran's, C++'s): then it is
// the first return address outside. Asking the unwinder costs a microsecond, so we do it once and remember the
// size of each binding frame; later calls step up the stack by those sizes. A frame that turns out to
// have two sizes is left to the unwinder from then on.
//
// Each such step is a table lookup that has to wait for the one before, at 7 ns each. So a thread also keeps the
// route by which it last reached each function, which site_counter follows with independent loads.
//
// With --depth the site is a hash of several return addresses. The program's own frames often vary in size,
// so each call is unwound.
#include "site.h"

#include <errno.h>
#include <unwind.h>

#include "module.h"

enum { BINDING_LIMIT = 16 };

// A call record's `step` is 0 at a site. At an address in a binding it is the size of that frame in words, or
// STEP_UNWIND if the unwinder has to be asked.
enum { STEP_UNWIND = 0xffff };

// Set in the hash of a stack, and in the key under which an address is noted as not a binding's. No address
// of a program has either.
static const uint64_t STACK_BIT = 1ULL << 63;
static const uint64_t NOTE_BIT = 1ULL << 62;

int site_depth = 1;

struct walk {
  struct thread *thread;
  uint32_t tag;
  word first_address;  // the frames before it are the probe's
  bool started;
  int bindings;
  struct record *last_binding;
  word last_frame;
  int depth;
  word stack[DEPTH_LIMIT];
};

// The record of an address that lies in a binding, or null.
static struct record *binding_at(struct thread *thread, uint32_t tag, word address) {
  struct record *known = counter_find(thread, address, tag);
  if (known) return known->step ? known : NULL;
  if (counter_find(thread, address | NOTE_BIT, tag) || store_is_crowded()) return NULL;
  bool is_binding = module_is_binding(address);
  if (!is_binding && site_depth == 1) return NULL;
  struct record *record = counter_add(thread, is_binding ? (uint64_t)address : address | NOTE_BIT, tag);
  return is_binding && record->site == (uint64_t)address ? record : NULL;
}

static void learn_step(struct record *binding, word frame_size) {
#if defined(__x86_64__)
  word step = frame_size / (word)sizeof(word);
  bool usable = step > 0 && step < STEP_UNWIND && (!binding->step || binding->step == step);
#else
  word step = frame_size;
  bool usable = false;  // the return address has no fixed place in a frame
#endif
  binding->step = usable ? step : STEP_UNWIND;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data) {
  struct walk *walk = data;
  word address = (word)_Unwind_GetIP(context);
  word frame = (word)_Unwind_GetCFA(context);
  walk->started |= address == walk->first_address;
  if (!walk->started) return _URC_NO_REASON;
  if (!address) return _URC_END_OF_STACK;
  if (walk->last_binding) learn_step(walk->last_binding, frame - walk->last_frame);
  bool may_bind = walk->depth == 0 && walk->bindings++ < BINDING_LIMIT;
  walk->last_binding = may_bind ? binding_at(walk->thread, walk->tag, address) : NULL;
  walk->last_frame = frame;
  if (!walk->last_binding) walk->stack[walk->depth++] = address;
  return walk->depth < site_depth ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static uint64_t site_of(const struct walk *walk) {
  if (walk->depth == 0) return SITE_FOLDED;
  if (site_depth == 1) return walk->stack[0];
  uint64_t site = 0;
  for (int i = 0; i < walk->depth; i++) {
    site = (site ^ walk->stack[i]) * 0x9e3779b97f4a7c15U;
    site ^= site >> 29;
  }
  return site | STACK_BIT;
}

static void describe(const struct walk *walk, uint64_t site) {
  for (int i = 0; i < walk->depth; i++) {
    struct place place = module_place(walk->stack[i]);
    struct record *frame = record_new(walk->thread, site, tag_of(KIND_FRAME, i));
    frame->amount = place.offset;
    STORE(frame->count, place.module);
  }
}

static COLD struct record *discover(struct thread *thread, uint32_t tag, word return_address) {
  int saved_errno = errno;
  struct walk walk = {.thread = thread, .tag = tag, .first_address = return_address};
  if (site_depth == 1 && !counter_find(thread, return_address, tag) &&
      (store_is_crowded() || !module_is_binding(return_address))) {
    walk.stack[walk.depth++] = return_address;
  } else {
    _Unwind_Backtrace(visit, &walk);
    if (walk.last_binding) walk.last_binding->step = STEP_UNWIND;  // the unwinder could not get past it
  }
  uint64_t site = site_of(&walk);
  struct record *record = counter_find(thread, site, tag);
  if (!record) {
    record = counter_add(thread, site, tag);
    if (record->site == site) describe(&walk, site);
  }
  errno = saved_errno;
  return record;
}

struct record *site_search(struct thread *thread, uint16_t function, const word *frame, word return_address) {
  uint32_t tag = tag_of(KIND_CALL, function);
  struct route route = {0};
  size_t end = 0;
  word address = return_address;
  for (int i = 0;; i++) {
    struct record *record = counter_find(thread, address, tag);
    if (!record || record->step == STEP_UNWIND) return discover(thread, tag, return_address);
    if (!record->step) {
      thread->routes[function % ROUTE_CACHE_SIZE] = route;
      return record;
    }
    end += record->step;
    if (i < ROUTE_LIMIT && end <= UINT16_MAX) {
      route.addresses[i] = address;
      route.ends[i] = end;
    }
    address = frame[end - 1];
  }
}
