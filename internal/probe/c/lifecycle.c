// Handlers that start, pause and end a recording.
#include "lifecycle.h"

#include <errno.h>
#include <stdlib.h>

#include "clocksync.h"
#include "collective.h"
#include "folder.h"
#include "link.h"
#include "recording.h"
#include "request.h"
#include "text.h"
#include "world.h"

int probe_state;
bool probe_is_simple;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool usable;  // there is a reason to follow calls, and a library that we know
static bool paused;
static bool started;
static bool has_folder;

static void set_state(enum state state) {
  STORE(probe_state, state);
  STORE(probe_is_simple, state == STATE_ON && !requests.threaded && !timers.linked && !sampling_is_on);
}

void probe_expect_timers(void) {
  link_leading_library();
  STORE(timers.linked, true);
  STORE(probe_is_simple, false);
}

int probe_rank(void) { return LOAD(started) ? header->rank : -1; }

static bool knows_library;

static void detect_library(void) { knows_library = abi_detect(); }

static bool is_known_library(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, detect_library);
  return knows_library;
}

bool probe_can_use_mpi(void) {
  if (!link_library("PMPI_Init") || !is_known_library()) return false;
  int initialised = 0;
  int finalised = 0;
  mpi.Initialized(&initialised);
  mpi.Finalized(&finalised);
  return world_is_open() || (initialised && !finalised);
}

static void prepare(void) {
  if (!getenv("RANKSCOPE_FOLDER") && !timers.linked) return;
  has_folder = recording_prepare();
  if (!link_symbol("PMPI_Init")) {
    if (timers.linked) return;
    warn_once(
        "this program's MPI library has no profiling interface, like the stubs of a serial build, so nothing is "
        "recorded. Build the program with a real MPI.");
    return;
  }
  if (!is_known_library()) {
    warn_once(
        "unknown MPI library \"%s\": the job runs, but %s recorded. rankscope knows Open MPI, MPICH and "
        "its derivatives, and the MPI 5 standard ABI.",
        mpi.version, timers.linked ? "its MPI calls are not" : "nothing is");
    return;
  }
  usable = has_folder || timers.linked;
}

static void begin_recording(struct checkpoint begin, bool has_world) {
  int rank = 0;
  int ranks = 0;
  if (!world_position(&rank, &ranks) || !recording_join_mpi(rank, ranks, begin)) {
    warn_once("a rank could not start recording; the job goes on without it being profiled.");
    usable = false;
    return;
  }
  STORE(started, true);
  if (has_folder && setting("RANKSCOPE_SYNC")) {
    store_set_flag(FLAG_SYNC_ASKED, true);
    STORE(sync_agreed, folder_all_present("sync", rank, ranks));
    store_set_flag(FLAG_SYNC, sync_agreed);
  }
  if ((header->flags & FLAG_TRACED) && has_world) clocksync_begin(rank, ranks);
}

static void note_world(word session) {
  world_join(session);
  int level = abi.thread_multiple;  // a session does not tell cheaply
  word parent = abi.comm_null.value;
  if (session == WORLD_MODEL) {
    mpi.Query_thread(&level);
    mpi.Comm_get_parent(&parent);
  }
  if (level == abi.thread_multiple) requests.threaded = true;
  if (parent != abi.comm_null.value) expect_foreigners();
}

static void commit(struct thread *thread) {
  if (is_traced(thread)) tape_commit(&thread->tape);
}

// Runs the clock of paused time, or stops it. Needs the lock.
static void time_pause(bool running) {
  if (running == (header->paused_since != 0)) return;
  struct thread *thread = self.thread ? self.thread : thread_adopt();
  if (thread) polling_interrupt(thread, NULL, false);
  uint64_t now = clock_tick();
  uint64_t since = header->paused_since;
  header->paused_since = running ? now : 0;
  if (!running) header->paused_ticks += now - since;
  sampling_pause(running);
  if (!thread) return;
  tape_moment(thread, now);
  tape_rare_event(thread, running ? CODE_PAUSE : CODE_RESUME, &(struct event){.peer = PEER_NONE});
  commit(thread);
}

// Like enter(), but these calls count during a pause too.
static bool enter_always(struct call *call, const struct function *function, const word *frame, word return_address) {
  call->thread = self.thread ? self.thread : thread_adopt();
  if (!call->thread) return false;
  call->usual = false;
  note_unreturned(call->thread);
  call->counter = site_counter(call->thread, function->id, frame, return_address);
  call->origin = origin_of(call->counter, function);
  return true;
}

// The rank, and so the file, is known only when the call has returned. It is counted then, with our own set-up.
int handle_init(HANDLER_PARAMS) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (is_nested(frame) || !link_library(function->name)) return pass_on(function, spelling, args);
  int saved_errno = errno;
  pthread_once(&once, prepare);
  if (usable) sampling_start();
  if (sampling_is_on) activity_note_mpi(true);
  pthread_mutex_lock(&lock);
  if (started) time_pause(false);
  pthread_mutex_unlock(&lock);
  struct checkpoint begin = clock_checkpoint();
  errno = saved_errno;
  guard(frame, return_address);
  int result = pass_on(function, spelling, args);
  saved_errno = errno;

  pthread_mutex_lock(&lock);
  if (usable && result == 0) {
    note_world(HAS(NEWSESSION) ? handle_at(POINTER_ARG(NEWSESSION), 0) : WORLD_MODEL);
    if (!started) begin_recording(begin, !HAS(NEWSESSION));
  }
  if (usable && result == 0) {
    struct call call;
    if (enter_always(&call, function, frame, return_address)) {
      if (!HAS(NEWSESSION)) context_join_world(call.thread);
      start_clock(&call, function);
      call.start = begin.tick > header->begin.tick ? begin.tick : header->begin.tick;
      stop_clock(&call, function);
      commit(call.thread);
    }
    store_set_flag(FLAG_CONCURRENT, requests.threaded);
    store_set_flag(FLAG_FINISHED, false);
    time_pause(paused);
    store_flush();
    set_state(paused ? STATE_PAUSED : STATE_ON);
  }
  pthread_mutex_unlock(&lock);
  timers_agree_on_sync();
  if (sampling_is_on) activity_note_mpi(false);
  self.frame = NULL;
  errno = saved_errno;
  return result;
}

int handle_finalize(HANDLER_PARAMS) {
  if (LOAD(probe_state) == STATE_OFF) return pass_on(function, spelling, args);
  if (HAS(FREED) && !ARG(FREED)) return pass_on(function, spelling, args);
  word session = HAS(FREED) ? handle_at(POINTER_ARG(FREED), 0) : WORLD_MODEL;
  if (is_nested(frame)) {  // a library's session, closed from a callback
    world_leave(session);
    return pass_on(function, spelling, args);
  }
  int saved_errno = errno;
  guard(frame, return_address);
  pthread_mutex_lock(&lock);
  world_leave(session);
  time_pause(false);
  pthread_mutex_unlock(&lock);
  store_checkpoint(0);

  struct call call;
  bool counted = enter_always(&call, function, frame, return_address);
  struct operation operation = NO_OPERATION;
  if (counted && session == WORLD_MODEL) {
    join(&operation, &world_context, function);
    await(call.thread, &operation);
  }
  errno = saved_errno;
  int result = counted ? timed(&call, function, spelling, args) : pass_on(function, spelling, args);
  saved_errno = counted ? call.saved_errno : errno;
  if (counted) {
    book_start(call.thread, call.origin, &operation, 0);
    commit(call.thread);
  }

  pthread_mutex_lock(&lock);
  bool finished = !world_is_open();
  if (finished) set_state(STATE_OFF);
  time_pause(paused && !finished);
  store_set_flag(FLAG_FINISHED, finished);
  store_flush();
  pthread_mutex_unlock(&lock);
  self.frame = NULL;
  errno = saved_errno;
  return result;
}

int handle_abort(HANDLER_PARAMS) {
  struct call call;
  if (LOAD(probe_state) != STATE_OFF && !is_nested(frame) && enter_always(&call, function, frame, return_address)) {
    guard(frame, return_address);
    start_clock(&call, function);
    store_close();
  }
  int result = pass_on(function, spelling, args);
  self.frame = NULL;
  return result;
}

// The wrapper passes on six words, for the sake of tools that give MPI_Pcontrol more than a level.
int handle_pcontrol(HANDLER_PARAMS) {
  (void)return_address;
  int level = INT_ARG(LEVEL);
  if ((level == 0 || level == 1) && !is_nested(frame)) {
    pthread_mutex_lock(&lock);
    paused = level == 0 && getenv("RANKSCOPE_FOLDER");  // GPTL on its own takes no notice
    if (probe_state != STATE_OFF) {
      time_pause(paused);
      set_state(paused ? STATE_PAUSED : STATE_ON);
    }
    pthread_mutex_unlock(&lock);
  }
  if (!link_library(function->name) || !function->next[spelling]) return 0;
  int (*next)(int, ...) = function->next[spelling];
  return next(level, args[2], args[3], args[4], args[5], args[6]);
}
