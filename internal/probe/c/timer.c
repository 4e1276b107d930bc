// The slow ways of timer.h: new threads, names and parents, resets, and stops out of order.
#include "timer.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "recording.h"

// Up to REUSE_FROM threads each keep a number of their own. After that, new ones take over from those that have ended.
enum { FIRST_STACK_SIZE = 64, REUSE_FROM = 1024, THREAD_LIMIT = 65535, CALIBRATION_NS = 5000000 };

struct timers timers;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static struct list *timings;
static int timing_end;
static struct map *names;
static uint32_t names_used;
static uint32_t unloads;
static struct checkpoint first_reading;

int timing_count(void) { return LOAD(timing_end); }
struct timing *timing_numbered(int number) {
  return list_get(LOAD(timings), number);
}

uint32_t timing_listed(const struct timing *timing) {
  return timing && LOAD(timing->generation) == LOAD(timers.generation) ? LOAD(timing->listed_count) : 0;
}

void timing_make_first(struct timing *timing) {
  pthread_mutex_lock(&lock);
  struct timing *first = timing_numbered(0);
  list_set(&timings, timing->number, first);
  list_set(&timings, 0, timing);
  if (first) first->number = timing->number;
  timing->number = 0;
  pthread_mutex_unlock(&lock);
}

static void retire(void *timing) {
  (void)timing;
  timers_retire();
}

static bool was_busy_at_fork;

// An instrumented signal handler must not ask for the lock meanwhile.
static void before_fork(void) {
  bool was_busy = self.busy;
  set_busy(true);
  pthread_mutex_lock(&lock);
  was_busy_at_fork = was_busy;
}

static void after_fork(void) {
  bool was_busy = was_busy_at_fork;
  pthread_mutex_unlock(&lock);
  set_busy(was_busy);
}

// A child shares the mapping of the rank's file, and must leave it alone.
static void in_child(void) {
  if (self.timing) self.timing->recorder = NULL;
  after_fork();
}

static void watch_forks(void) { pthread_atfork(before_fork, after_fork, in_child); }

void timers_watch_forks(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
}

static void set_up(void) {
  recording_prepare();
  first_reading = clock_checkpoint();
  pthread_key_create(&exit_key, retire);
}

// The rate is taken once, so that a timer that has not run gives the same answer twice.
static double seconds_per_tick;

static void calibrate(void) {
  struct checkpoint now = clock_checkpoint();
  while (clock_is_tsc && now.monotonic_ns - first_reading.monotonic_ns < CALIBRATION_NS) now = clock_checkpoint();
  double nanoseconds = (double)(now.monotonic_ns - first_reading.monotonic_ns);
  seconds_per_tick = clock_is_tsc ? nanoseconds * 1e-9 / (double)(now.tick - first_reading.tick) : 1e-9;
}

double timers_seconds(uint64_t ticks) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int saved_errno = errno;
  pthread_once(&once, calibrate);
  errno = saved_errno;
  return (double)ticks * seconds_per_tick;
}

double timers_now(void) { return timers_seconds(ticks_between(first_reading.tick, clock_tick())); }

double timers_pair_cost(void) {
  enum { PAIRS = 200, TRIES = 5 };
  static struct timer root;
  struct timer timer = {.parent = &root};
  struct frame stack[2] = {{.timer = &root, .holder = &root}};
  struct timing timing = {.top = stack, .last = stack + 1, .stack = stack};
  uint64_t least = UINT64_MAX;
  for (int i = 0; i < TRIES; i++) {
    uint64_t start = clock_tick();
    for (int j = 0; j < PAIRS; j++) {
      if (timer_start(&timing, &timer, FRAME_COUNTED) && timing.top->timer == &timer) timer_stop_top(&timing);
    }
    uint64_t ticks = ticks_between(start, clock_tick());
    if (ticks < least) least = ticks;
  }
  return (double)least / PAIRS;
}

int openmp_answer(const char *function) {
  int (*ask)(void) = dlsym(RTLD_DEFAULT, function);
  if (!ask) dlerror();
  return ask ? ask() : 0;
}

// Programs ask about a thread by its OpenMP number, so it gets that if it can. Needs the lock.
static int free_number(int wish) {
  const struct timing *holder = timing_numbered(wish);
  if (wish > 0 && (!holder || holder->ended)) return wish;
  for (int number = 0; number < timing_end; number++) {
    holder = timing_numbered(number);
    if (!holder || (holder->ended && number > 0 && timing_end >= REUSE_FROM)) return number;
  }
  return timing_end;
}

static struct timer *timer_new(const char *text, size_t length) {
  enum { LINE = 64 };
  size_t size = (sizeof(struct timer) + length + LINE) / LINE * LINE;
  struct timer *timer = aligned_alloc(LINE, size);
  if (!timer) return NULL;
  memset(timer, 0, size);
  timer->length = length;
  memcpy(timer->text, text, length);
  return timer;
}

// Needs the lock.
static struct timing *timing_new(int number) {
  enum { APART = 128 };  // from any other thread's, in the cache
  static const char root_name[] = "GPTL_ROOT";
  struct timing *timing = aligned_alloc(APART, (sizeof *timing + APART - 1) / APART * APART);
  struct frame *stack = calloc(FIRST_STACK_SIZE, sizeof *stack);
  struct timer *root = timer_new(root_name, sizeof root_name - 1);
  if (timing && stack && root && number < THREAD_LIMIT) {
    root->index = UINT32_MAX;
    root->unstacked = 1;  // see may_stop_top
    stack->timer = stack->holder = root;
    *timing = (struct timing){.top = stack, .last = stack + FIRST_STACK_SIZE - 1, .stack = stack, .number = number};
    if (list_set(&timings, number, timing)) {
      if (number >= timing_end) STORE(timing_end, number + 1);
      return timing;
    }
  }
  free(timing);
  free(stack);
  free(root);
  return NULL;
}

static struct timing *adopt(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up);
  int wish = openmp_answer("omp_get_thread_num");
  pthread_mutex_lock(&lock);
  int number = free_number(wish);
  struct timing *timing = timing_numbered(number);
  if (!timing) timing = timing_new(number);
  if (timing) timing->ended = false;
  pthread_mutex_unlock(&lock);
  if (!timing) return NULL;
  for (; timing->top != timing->stack; timing->top--) {  // left by an earlier thread
    struct timer *timer = timing->top->timer;
    timer->unstacked = timer->running = timer->stacked = 0;
  }
  pthread_setspecific(exit_key, timing);
  path_attach(timing);
  return timing;
}

void timers_retire(void) {
  struct timing *timing = self.timing;
  if (!timing) return;
  set_busy(true);  // for good, as far as instrumented destructors go
  uint64_t now = clock_tick();
  for (struct frame *frame = timing->top; timing->recorder && frame != timing->stack; frame--) {
    path_leave(timing, frame, now, false);
  }
  timing->recorder = NULL;
  self.timing = NULL;
  pthread_mutex_lock(&lock);
  timing->ended = true;
  pthread_mutex_unlock(&lock);
}

// Takes the frames that have no timer out of the stack, none of them below `from`. A recording has to nest, so there
// the frames above them end too, and are entered again.
static void close_gaps(struct timing *timing, struct frame *from, uint64_t now) {
  struct frame *kept = from - 1;
  for (const struct frame *frame = from; frame <= timing->top; frame++) {
    if (!frame->timer) continue;
    *++kept = *frame;
    bool holds = (kept->flags & FRAME_COUNTED) && kept->holder == kept->timer && kept[-1].holder != kept->timer;
    kept->holder = holds ? kept->timer : kept[-1].holder;
    kept->level = kept[-1].level + holds;
    if (timing->recorder) path_enter(timing, kept, now, true);
  }
  timing->top = kept;
}

static bool was_reset(const struct frame *frame) { return (frame->flags & FRAME_COUNTED) && !frame->timer->running; }

void rankscope_probe_forget_addresses(void) {
  __atomic_add_fetch(&unloads, 1, __ATOMIC_SEQ_CST);
  for (int number = 0; number < timing_count(); number++) {
    struct timing *timing = timing_numbered(number);
    if (timing) STORE(timing->stale, true);
  }
}

static void catch_up_with_unloads(struct timing *timing) {
  uint32_t latest = LOAD(unloads);
  if (timing->unloads == latest) return;
  timing->unloads = latest;
  map_free(timing->by_address);
  timing->by_address = NULL;
}

static void catch_up(struct timing *timing) {
  __atomic_store_n(&timing->stale, false, __ATOMIC_SEQ_CST);
  catch_up_with_unloads(timing);
  uint32_t generation = LOAD(timers.generation);
  bool forgets = timing->generation != generation;
  for (uint32_t i = 0; forgets && i < timing->listed_count; i++) {
    struct timer *timer = list_get(timing->listed, i);
    timer->parent = NULL;
    timer->edge = timer->edges = NULL;
    timer->entries = timer->running = 0;
    timer->figures = (struct figures){0};
  }
  if (forgets) STORE(timing->listed_count, 0);
  STORE(timing->generation, generation);

  struct frame *lowest = timing->stack + 1;
  while (lowest <= timing->top && !was_reset(lowest)) lowest++;
  uint64_t now = clock_tick();
  for (struct frame *frame = timing->top; frame >= lowest; frame--) {
    bool ends = !(frame->flags & FRAME_SCOPED) && (forgets || was_reset(frame));
    if (timing->recorder) path_leave(timing, frame, now, !ends);
    if (was_reset(frame)) frame->flags &= ~FRAME_COUNTED;
    if (!ends) continue;
    frame->timer->stacked--;
    frame->timer->unstacked = 0;
    frame->timer = NULL;
  }
  close_gaps(timing, lowest, now);
}

struct timing *timing_prepare(void) {
  int saved_errno = errno;
  bool was_busy = self.busy;
  set_busy(true);
  if (!self.timing) self.timing = adopt();
  if (self.timing) catch_up(self.timing);
  set_busy(was_busy);
  errno = saved_errno;
  return self.timing;
}

enum stopping timer_stop_anywhere(struct timing *timing, struct timer *timer) {
  if (timer->unstacked) {
    timer->unstacked--;
    timer->figures.count += timer->running > 0;
    timer->figures.recursions += timer->running > 0;
    return STOPPED;
  }
  if (!timer->stacked) return NOT_RUNNING;
  struct frame *found = timing->top;
  while (found->timer != timer) found--;
  uint64_t now = clock_tick();
  bool disorderly = false;
  for (struct frame *frame = timing->top; frame >= found; frame--) {
    disorderly = disorderly || (frame != found && (frame->flags & FRAME_COUNTED) == (found->flags & FRAME_COUNTED));
    if (timing->recorder) path_leave(timing, frame, now, frame != found);
  }
  if (found->flags & FRAME_COUNTED) {
    // As in GPTL, only the stop that ends the outermost entry can be out of order.
    disorderly = disorderly && timer->running == 1;
    timer_count_stop(timer, now);
    if (disorderly) STORE(timers.disordered, true);
  }
  timer->stacked--;
  found->timer = NULL;
  close_gaps(timing, found, now);
  return disorderly ? STOPPED_OUT_OF_ORDER : STOPPED;
}

bool timer_start_unstacked(struct timing *timing, struct timer *timer, unsigned flags) {
  timer->unstacked++;
  if (timing->recorder && (flags & FRAME_RECORDED)) path_count_folded(timing, timer);
  return timer->stacked > 0;
}

bool stack_grow(struct timing *timing) {
  int saved_errno = errno;
  size_t size = timing->last - timing->stack + 1;
  struct frame *larger = size < STACK_LIMIT ? realloc(timing->stack, 2 * size * sizeof *larger) : NULL;
  errno = saved_errno;
  if (!larger) return false;
  timing->stack = larger;
  timing->top = larger + size - 1;
  timing->last = larger + 2 * size - 1;
  return true;
}

static void reset(struct timer *timer) {
  timer->figures = (struct figures){0};
  timer->running = 0;
}

void timers_reset(const char *text, size_t length) {
  for (int number = 0; number < timing_count(); number++) {
    struct timing *timing = timing_numbered(number);
    struct timer *named = text ? timer_listed(timing, text, length) : NULL;
    if (named) reset(named);
    for (uint32_t i = 0; !text && i < timing_listed(timing); i++) reset(timing_timer(timing, i));
    if (timing) STORE(timing->stale, true);
  }
}

void timers_forget(void) {
  __atomic_add_fetch(&timers.generation, 1, __ATOMIC_RELEASE);
  STORE(timers.disordered, false);
  STORE(timers.overrun, false);
  timers_reset(NULL, 0);
}

static struct name *intern(const char *text, size_t length, bool is_symbol) {
  pthread_mutex_lock(&lock);
  uint64_t key = text_key(text, length);
  struct name *name = map_get(names, key);
  while (name && (strncmp(name->text, text, length) != 0 || name->text[length])) name = map_get(names, ++key);
  if (!name && names_used < TIMER_NUMBER_LIMIT && (name = calloc(1, sizeof *name + length + 1))) {
    name->number = names_used + 1;
    name->is_symbol = is_symbol;
    memcpy(name->text, text, length);
    if (map_add(&names, key, name)) {
      names_used++;
    } else {
      free(name);
      name = NULL;
    }
  }
  pthread_mutex_unlock(&lock);
  return name;
}

uint32_t name_number(const char *text, size_t length) {
  int saved_errno = errno;
  const struct name *name = intern(text, length, false);
  errno = saved_errno;
  return name ? name->number : 0;
}

struct timer *timer_named(struct timing *timing, const char *text, size_t length, bool is_symbol) {
  struct timer *timer = timer_find(timing, text, length);
  if (timer) return timer;
  int saved_errno = errno;
  uint64_t key = text_key(text, length);
  while (map_get(timing->by_text, key)) key++;
  timer = timer_new(text, length);
  if (timer) timer->name = intern(text, length, is_symbol);
  if (timer && timer->name && map_add(&timing->by_text, key, timer)) {
    timer->number = timer->name->number;
    list_set(&timing->by_number, timer->number, timer);  // without it, handles are only slower
  } else {
    free(timer);
    timer = NULL;
  }
  errno = saved_errno;
  return timer;
}

struct timer *timer_listed(const struct timing *timing, const char *text, size_t length) {
  struct timer *timer = timing_listed(timing) ? timer_find(timing, text, length) : NULL;
  return timer && LOAD(timer->parent) ? timer : NULL;
}

static struct edge *edge_between(struct timing *timing, struct timer *timer, struct timer *parent) {
  uint64_t key = (uint64_t)parent->number << 32 | timer->number;
  struct edge *edge = map_get(timing->edges, key);
  if (edge && edge->generation == timing->generation) return edge;
  if (!edge && (!(edge = malloc(sizeof *edge)) || !map_add(&timing->edges, key, edge))) {
    free(edge);
    return NULL;
  }
  *edge = (struct edge){.parent = parent, .generation = timing->generation};
  struct edge **end = timer->edge ? &timer->edge->next : &timer->edges;
  while (*end) end = &(*end)->next;
  STORE(*end, edge);
  return edge;
}

bool timer_change_parent(struct timing *timing, struct timer *timer, struct timer *parent) {
  int saved_errno = errno;
  bool has_place = timer->parent || list_set(&timing->listed, timing->listed_count, timer);
  struct edge *edge = has_place ? edge_between(timing, timer, parent) : NULL;
  errno = saved_errno;
  if (!edge) return false;
  if (timer->parent) {
    timer->edge->count += timer->entries;
  } else {
    timer->index = timing->listed_count;
    STORE(timing->listed_count, timer->index + 1);
  }
  timer->entries = 0;
  timer->edge = edge;
  STORE(timer->parent, parent);
  return true;
}
