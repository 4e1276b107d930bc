#include "note.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock.h"
#include "lock.h"

// Waiting for the sampler may take a hundredth of the run, and this much more, for the sake of small blocks.
static const int64_t GRACE_NS = 200000000;
// A sampler that takes this long over anything has died, or is stuck.
static const int64_t PATIENCE_NS = 3000000000;

int notes_state;
struct channel *channel;

static struct lock lock = LOCK_INITIALIZER;
static uint32_t *sampler_bell;
static bool has_lost;  // an essential note, before there was a sampler
static int64_t shared_at, waited;
static uint64_t rung_at;

// A child that is forked early may go on to be the rank.
static void after_fork(void) {
  lock = (struct lock)LOCK_INITIALIZER;
  if (notes_state == NOTES_SHARED) notes_close();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, after_fork); }

bool notes_open(void) {
  if (!lock_take(&lock)) return false;
  if (notes_state == NOTES_UNOPENED) {
    void *pages = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages != MAP_FAILED) channel = pages;
    STORE(notes_state, channel ? NOTES_EARLY : NOTES_CLOSED);
  }
  lock_give_up(&lock);
  return LOAD(notes_state) != NOTES_CLOSED;
}

void notes_close(void) { STORE(notes_state, NOTES_CLOSED); }

bool notes_share(struct channel *shared, uint32_t *bell) {
  if (!notes_are_open() || !lock_take(&lock)) return false;
  struct channel *early = channel;
  memcpy(shared->log, early->log, early->written * sizeof *early->log);
  shared->skipped = early->skipped;
  STORE(shared->written, early->written);
  sampler_bell = bell;
  shared_at = clock_ns(CLOCK_MONOTONIC);
  STORE(channel, shared);
  STORE(notes_state, NOTES_SHARED);
  madvise(early, sizeof *early, MADV_DONTNEED);  // other threads may still be looking at it
  lock_give_up(&lock);
  return !has_lost || note_write(ESSENTIAL, NOTE_FORGET, NULL, 0, NULL, 0);
}

static void ring(void) {
  rung_at = channel->written;
  __atomic_add_fetch(sampler_bell, 1, __ATOMIC_RELEASE);
  syscall(SYS_futex, sampler_bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

// With no reader yet, each kind leaves room for the next, and all of them for the freeing of their blocks.
static bool fits(enum urgency urgency, size_t length) {
  static const uint32_t early[] = {LOG_WORDS / 4, LOG_WORDS / 2, LOG_WORDS};
  static const uint32_t shared[] = {LOG_WORDS / 4 * 3, LOG_WORDS, LOG_WORDS};
  const struct channel *c = LOAD(channel);
  return LOAD(c->written) - LOAD(c->read) + length <= (LOAD(notes_state) == NOTES_EARLY ? early : shared)[urgency];
}

static bool may_wait(enum urgency urgency) {
  if (LOAD(notes_state) != NOTES_SHARED) return false;
  return urgency != SMALL_BLOCK || LOAD(waited) < GRACE_NS + (clock_ns(CLOCK_MONOTONIC_COARSE) - shared_at) / 100;
}

bool notes_have_room(enum urgency urgency) {
  bool crowded = urgency == SMALL_BLOCK && LOAD(channel->is_crowded);
  if (!crowded && (fits(urgency, 1) || may_wait(urgency))) return true;
  if (!LOAD(channel->skipped)) STORE(channel->skipped, true);
  return false;
}

// Time is counted in naps, so that a job which has been suspended does not give up on its sampler.
static bool nap(int64_t *so_far, uint32_t *futex, uint32_t value) {
  enum { NAP_NS = 500000 };
  syscall(SYS_futex, futex, FUTEX_WAIT, value, &(struct timespec){0, NAP_NS}, NULL, 0);
  *so_far += NAP_NS;
  if (*so_far > PATIENCE_NS && !LOAD(channel->abandoned)) STORE(channel->abandoned, clock_ns(CLOCK_MONOTONIC));
  if (LOAD(channel->abandoned) || LOAD(channel->closed)) notes_close();
  return LOAD(notes_state) == NOTES_SHARED;
}

static COLD bool await_room(enum urgency urgency, size_t length) {
  int64_t so_far = 0;
  if (!may_wait(urgency)) return false;
  ring();
  while (!fits(urgency, length) && nap(&so_far, &channel->answers, LOAD(channel->answers))) continue;
  STORE(waited, waited + so_far);
  return fits(urgency, length);
}

static void put(uint64_t *at, uint64_t value) { channel->log[(*at)++ % LOG_WORDS] = value; }

bool note_write(enum urgency urgency, enum note kind, const uint64_t *words, size_t count, const char *text,
                size_t length) {
  size_t total = 2 + count + (length + sizeof *words - 1) / sizeof *words;
  if (!notes_are_open() || !lock_take(&lock)) return false;
  bool has_room = LOAD(notes_state) != NOTES_CLOSED && (fits(urgency, total) || await_room(urgency, total));
  if (has_room) {
    uint64_t at = channel->written;
    put(&at, kind | total << 8);
    put(&at, clock_ns(CLOCK_MONOTONIC));
    for (size_t i = 0; i < count; i++) put(&at, words[i]);
    for (size_t done = 0; done < length; done += sizeof *words) {
      uint64_t piece = 0;
      memcpy(&piece, text + done, length - done < sizeof piece ? length - done : sizeof piece);
      put(&at, piece);
    }
    STORE(channel->written, at);
    if (notes_state == NOTES_SHARED && (kind >= NOTE_CONFIGURE || at - rung_at > LOG_WORDS / 4)) ring();
  } else {
    STORE(channel->skipped, true);
    has_lost |= urgency == ESSENTIAL;
  }
  lock_give_up(&lock);
  return has_room;
}

bool note_ask(enum note kind, const uint64_t *words, size_t count, const char *text) {
  if (LOAD(notes_state) != NOTES_SHARED) return false;
  uint32_t before = LOAD(channel->answers);
  if (!note_write(ESSENTIAL, kind, words, count, text, strlen(text))) return false;
  int64_t so_far = 0;
  while (LOAD(channel->answers) == before && nap(&so_far, &channel->answers, before)) continue;
  return LOAD(channel->answers) != before;
}
