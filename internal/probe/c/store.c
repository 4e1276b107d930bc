#include "store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "checksum.h"
#include "clock.h"
#include "file.h"
#include "folder.h"
#include "keeper.h"
#include "lock.h"
#include "text.h"

enum { RESERVE_STEP = 65536 };
enum { CHECKPOINT_NS = 250000000 };

struct header *header;
struct record *records;
double store_ticks_per_ns;
uint64_t store_next_checkpoint;

static struct lock lock = LOCK_INITIALIZER;
static bool has_file, is_mapped;
static size_t reserved;
static int64_t heartbeat_ns;

static struct placed_tail {
  struct placed_tail *next;
  const struct tail *tail;
  off_t offset;
  uint64_t written_fill, written_sequence;
} * tails;

static void lose_data(void) {
  file_warn_unwritable();
  store_set_flag(FLAG_LOST, true);
}

static bool reserve_more(void) {
  size_t step = REGION_SIZE - reserved < RESERVE_STEP ? REGION_SIZE - reserved : RESERVE_STEP;
  if (!file_write_zeros(step, (off_t)reserved)) return false;
  reserved += step;
  return true;
}

static void *map_privately(size_t length) {
  void *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

static void note_rate(struct checkpoint now) {
  store_ticks_per_ns =
      (double)(now.tick - header->begin.tick) / (double)(now.monotonic_ns - header->begin.monotonic_ns);
}

bool store_open(int rank, int ranks, struct checkpoint begin, enum placing placing) {
  bool created = placing != PLACE_NEVER && file_create(placing == PLACE_NOW ? rank : RANK_UNKNOWN, ranks, REGION_SIZE);
  has_file = created && reserve_more();
  if (!has_file && placing != PLACE_NEVER) file_warn_unwritable();
  if (!has_file && created) file_remove();
  char *region = has_file ? file_map(REGION_SIZE, 0) : NULL;
  is_mapped = region != NULL;
  if (!is_mapped) region = map_privately(REGION_SIZE);
  if (!region) return false;
  heartbeat_ns = setting("RANKSCOPE_HEARTBEAT_MS") * 1000000;
  header = (struct header *)region;
  records = (struct record *)(region + HEADER_SIZE);
  struct checkpoint now = clock_checkpoint();
  *header = (struct header){
      .version = FORMAT_VERSION,
      .region_size = REGION_SIZE,
      .rank = rank,
      .ranks = ranks,
      .flags = is_mapped ? 0 : FLAG_UNMAPPED,
      .records = CHUNK_RECORDS,  // index 0 means "none", so the first chunk stays empty
      .begin_unix_ns = clock_ns(CLOCK_REALTIME) - (now.monotonic_ns - begin.monotonic_ns),
      .begin = begin,
      .ready = now,
      .checkpoints = {now},
      .file_end = REGION_SIZE,
  };
  note_rate(now);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  memcpy(header->magic, "RANKSCOP", sizeof header->magic);
  if (has_file && !is_mapped) {
    warn_once(
        "the run folder's file system cannot map files, so a killed rank loses its latest calls. "
        "Give -o a folder on another file system to keep them.");
  }
  if (has_file && placing == PLACE_NOW) keeper_greet(file_home());
  return true;
}

static size_t used_size(uint32_t record_count) { return HEADER_SIZE + record_count * sizeof(struct record); }

uint32_t store_take_chunk(void) {
  static bool exhausted;
  if (LOAD(exhausted)) return 0;
  if (!lock_take(&lock)) return 0;
  uint32_t first = header->records;
  if (first == RECORD_LIMIT) {
    warn_once("rank %d has too many threads to count them all; its profile will have gaps.", header->rank);
    first = 0;
  } else if (is_mapped && used_size(first + CHUNK_RECORDS) > reserved && !reserve_more()) {
    file_warn_unwritable();
    first = 0;
  }
  if (first) {
    STORE(header->records, first + CHUNK_RECORDS);
  } else {
    store_set_flag(FLAG_LOST, true);
    STORE(exhausted, true);
  }
  lock_give_up(&lock);
  return first;
}

bool store_is_crowded(void) { return LOAD(header->records) >= RECORD_LIMIT / 4 * 3; }

// The payload has at most three parts.
static bool append(enum block_kind kind, const struct iovec *payload, int count, bool for_trace) {
  struct block_header block = {.kind = kind};
  for (int i = 0; i < count; i++) block.length += payload[i].iov_len;
  block.checksum = checksum(0, &block.kind, sizeof block - sizeof block.checksum);
  for (int i = 0; i < count; i++) block.checksum = checksum(block.checksum, payload[i].iov_base, payload[i].iov_len);
  struct iovec parts[4] = {{&block, sizeof block}};
  memcpy(&parts[1], payload, count * sizeof *payload);

  if (!lock_take(&lock)) return false;
  off_t start = (off_t)header->file_end;
  off_t end = start + (off_t)sizeof block + block.length;
  bool written = (!for_trace || file_has_room_for(end, header->ranks)) && file_write_parts(parts, count + 1, start);
  if (written) {
    STORE(header->file_end, end);
  } else {
    file_cut(start);
  }
  lock_give_up(&lock);
  return written;
}

void store_append(enum block_kind kind, const void *payload, size_t length) {
  if (has_file && !append(kind, &(struct iovec){(void *)payload, length}, 1, false)) lose_data();
}

bool store_append_events(const struct iovec parts[3]) {
  if (!is_mapped) store_flush();  // the events name counters, which must not be lost before them
  return append(BLOCK_EVENTS, parts, 3, true);
}

// A tail keeps changing, so the checksum of its block covers only the kind and length. Needs the lock.
static struct tail *place_tail(struct placed_tail *placed) {
  off_t start = (off_t)header->file_end;
  off_t payload = start + (off_t)sizeof(struct block_header);
  placed->offset = (payload + TAIL_ALIGNMENT - 1) / TAIL_ALIGNMENT * TAIL_ALIGNMENT;
  off_t end = placed->offset + (off_t)sizeof(struct tail);
  struct block_header block = {.kind = BLOCK_TAIL, .length = end - payload};
  block.checksum = checksum(0, &block.kind, sizeof block - sizeof block.checksum);
  struct tail *tail = NULL;
  if (file_has_room_for(end, header->ranks) && file_write_zeros(block.length, payload) &&
      file_write(&block, sizeof block, start)) {
    tail = is_mapped ? file_map(sizeof *tail, placed->offset) : map_privately(sizeof *tail);
  }
  if (!tail) {
    file_cut(start);
    return NULL;
  }
  STORE(header->file_end, end);
  return tail;
}

struct tail *store_add_tail(void) {
  if (!has_file || !lock_take(&lock)) return NULL;
  struct placed_tail *placed = calloc(1, sizeof *placed);
  struct tail *tail = placed ? place_tail(placed) : NULL;
  if (tail) {
    placed->tail = tail;
    placed->next = tails;
    tails = placed;
  } else {
    free(placed);
  }
  lock_give_up(&lock);
  return tail;
}

void store_set_flag(enum flag flag, bool on) {
  if (((LOAD(header->flags) & flag) != 0) != on) {
    on ? __atomic_or_fetch(&header->flags, flag, __ATOMIC_RELEASE)
       : __atomic_and_fetch(&header->flags, ~flag, __ATOMIC_RELEASE);
  }
}

// Its thread may be writing meanwhile, so the head that says how much is whole is read first. Until that thread has
// appended the tail, which takes the lock, it only adds to it.
static bool copy_tail(struct placed_tail *placed) {
  const struct tail *tail = placed->tail;
  uint64_t sequence = LOAD(tail->stretch.sequence);
  uint64_t fill = LOAD(tail->stretch.fill);
  if (fill == placed->written_fill && sequence == placed->written_sequence) return true;
  struct stretch stretch = tail->stretch;
  placed->written_sequence = stretch.sequence = sequence;
  placed->written_fill = stretch.fill = fill;
  return file_write_parts(
      (struct iovec[]){{&stretch, sizeof stretch}, {(void *)tail->folds, sizeof *tail - sizeof stretch}}, 2,
      placed->offset);
}

// Needs the lock.
static void flush(void) {
  if (!has_file) return;
  bool finished = LOAD(header->flags) & FLAG_FINISHED;
  if (is_mapped || finished) file_show_progress(finished);
  if (is_mapped) return;
  bool written = true;
  for (struct placed_tail *placed = tails; placed; placed = placed->next) written &= copy_tail(placed);
  if (!file_write(header, used_size(LOAD(header->records)), 0) || !written) lose_data();
}

void store_flush(void) {
  if (!lock_take(&lock)) return;
  flush();
  lock_give_up(&lock);
}

void store_place(int rank, int ranks) {
  if (!lock_take(&lock)) return;
  header->rank = rank;
  header->ranks = ranks;
  flush();
  if (has_file && file_move(rank, ranks)) {
    keeper_greet(file_home());
  } else if (has_file) {
    lose_data();
  }
  lock_give_up(&lock);
}

void store_close(void) {
  if (!lock_take(&lock)) return;
  flush();
  // What is mapped is then the old file, and as good as private memory.
  if (has_file && file_bring_home((off_t)used_size(header->records), REGION_SIZE, (off_t)header->file_end))
    is_mapped = false;
  lock_give_up(&lock);
}

void store_checkpoint(uint64_t progress) {
  static uint64_t shown_progress;
  static int64_t next_heartbeat;
  if (!lock_try(&lock)) return;
  struct checkpoint now = clock_checkpoint();
  header->checkpoints[!header->latest] = now;
  STORE(header->latest, !header->latest);
  note_rate(now);
  STORE(store_next_checkpoint, now.tick + (uint64_t)(store_ticks_per_ns * CHECKPOINT_NS));
  if (!is_mapped) flush();
  if (has_file && heartbeat_ns && progress > shown_progress && now.monotonic_ns >= next_heartbeat) {
    file_show_progress(false);
    shown_progress = progress;
    next_heartbeat = now.monotonic_ns + heartbeat_ns;
  }
  lock_give_up(&lock);
}
