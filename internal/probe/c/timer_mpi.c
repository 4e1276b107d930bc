// MPI calls as timers under the one that is running, and GPTL's sync_ timers.
#include <errno.h>

#include "collective.h"
#include "folder.h"
#include "gptl.h"
#include "request.h"
#include "text.h"

void timers_call_begins(const struct function *function) {
  struct timing *timing = self.timing ? timing_ready() : NULL;
  if (!timing) return;
  timing->waited = 0;
  timing->call_path = timing->recorder ? path_of_call(timing, function->id) : NULL;
  if (timing->call_path) timing->call_path->count++;
}

static COLD struct timer *make_timer(struct timing *timing, const struct function *function, bool sync) {
  const char *name = function->name + strlen("MPI_");
  size_t length = strlen(name);
  if (strcmp(name + length - 2, "_c") == 0) length -= 2;
  char text[64];
  format(text, sizeof text, "%s_%.*s", sync ? "sync" : "MPI", (int)length, name);
  struct timer *timer = timer_named(timing, text, strlen(text), false);
  return timer && list_set(&timing->by_function, 2 * (size_t)function->id + sync, timer) ? timer : NULL;
}

// False if the call is not counted.
static bool count_call(struct timing *timing, const struct function *function, bool sync, uint64_t ticks) {
  if (!timing || timing->top->level >= timers.depth_limit || timing->number >= gptl.thread_limit) return false;
  struct timer *timer = list_get(timing->by_function, 2 * (size_t)function->id + sync);
  if (!timer && !(timer = make_timer(timing, function, sync))) return false;
  if (timer->running) {  // the program has a timer of this name round the call
    timer->figures.count++;
    timer->figures.recursions++;
    return true;
  }
  if (!timer_note_parent(timing, timer, timing->top->holder)) return false;
  figures_add(&timer->figures, ticks);
  return true;
}

void timers_call_waited(const struct function *function, uint64_t ticks) {
  int saved_errno = errno;
  if (timers.counting && timers.syncs && count_call(timing_ready(), function, true, ticks)) self.timing->waited = ticks;
  errno = saved_errno;
}

// A receive's bytes are known only when it completes, perhaps on another thread or after a reset. Its ticket names the
// thread that posted it, and the number of resets until then.
static uint32_t ticket_of(int thread) { return (thread + 1) | LOAD(gptl.resets) << 16; }

uint32_t timers_call_ends(const struct function *function, uint64_t ticks) {
  struct timing *timing = self.timing;
  if (timing && timing->call_path) timing->call_path->amount += ticks;
  uint64_t waited = timing ? timing->waited : 0;
  if (timing) timing->call_path = NULL;
  if (!timers.counting || function->rule == RULE_INIT || function->rule == RULE_FINALIZE) return 0;
  timing = timing_ready();
  return count_call(timing, function, false, ticks_between(waited, ticks)) ? ticket_of(timing->number) : 0;
}

void timers_add_bytes(uint32_t ticket, uint16_t function, int64_t bytes) {
  int thread = (uint16_t)ticket - 1;
  const struct timing *timing = timing_numbered(thread);
  struct timer *timer = timing ? list_get(LOAD(timing->by_function), 2 * (size_t)function) : NULL;
  if (timer && ticket == ticket_of(thread)) __atomic_add_fetch(&timer->figures.bytes, bytes, __ATOMIC_RELAXED);
}

// A probe with a bad argument would raise an error of its own, or wait where the receive fails at once.
void timers_await_message(const struct function *function, const word *args, int partners, uint64_t start) {
  if (!timers.counting || !timers.syncs) return;
  int saved_errno = errno;
  int source = INT_ARG(SOURCE);
  int tag = INT_ARG(RECVTAG);
  word type = HANDLE_ARG(RECVTYPE);
  bool good = (source == abi.any_source || (source >= 0 && source < partners)) && (tag >= 0 || tag == abi.any_tag) &&
              (function->wide_counts ? ARG(RECVCOUNT) : INT_ARG(RECVCOUNT)) >= 0 && type && type != abi.type_null.value;
  if (good) mpi.Probe(source, tag, HANDLE_ARG(COMM), abi.status_ignore);
  timers_call_waited(function, ticks_between(start, clock_tick()));
  errno = saved_errno;
}

// A barrier that some rank does not join would hang the job, and a rank may have other options, start GPTL later or
// never, or have no probe. So all ranks have to meet here, by way of the file system, with no collective call begun by
// some and not by others. From then on each adds barriers to the end, whatever its timers do.
static bool all_ranks_sync(void) {
  if (header->ranks == 1) return true;
  __atomic_store_n(&timers.agreeing, true, __ATOMIC_SEQ_CST);
  bool alone = self.frame || !requests.threaded || thread_peak() == 1;  // a frame is that of MPI_Init
  return alone && folder_all_balance("timers", header->rank, header->ranks, context_balance());
}

void timers_agree_on_sync(void) {
  static bool tried;
  if (!timers.syncs || LOAD(probe_state) == STATE_OFF || LOAD(sync_agreed)) return;
  if (__atomic_exchange_n(&tried, true, __ATOMIC_ACQ_REL)) return;
  STORE(sync_agreed, all_ranks_sync());
  STORE(timers.agreeing, false);
  store_set_flag(FLAG_SYNC, sync_agreed);
  if (sync_agreed) return;
  gptl_warn(
      "GPTLsync_mpi adds no barriers, as they might hang the job. All ranks have to set it, call GPTLinitialize "
      "between the same collective calls and within 3 s, and share a working directory that they can write to.");
}
