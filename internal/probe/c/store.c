// No descriptor is kept open: a program may close it, and reuse its number for a file of its own.
#include "store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock.h"
#include "folder.h"

// Touching a mapped page for which the disk has no room raises SIGBUS, so pages are written before use.
enum { RESERVE_STEP = 65536 };
enum { CHECKPOINT_NS = 250000000 };

struct header *header;
struct record *records;
double store_ticks_per_ns;
uint64_t store_next_checkpoint;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char path[PATH_MAX];
static bool has_file, is_mapped;
static ino_t inode;
static size_t reserved;
static off_t file_end = REGION_SIZE;

// Writing past this limit raises SIGXFSZ.
static bool may_grow_to(off_t size) {
  struct rlimit limit;
  bool allowed = getrlimit(RLIMIT_FSIZE, &limit) != 0 || (rlim_t)size <= limit.rlim_cur;
  if (!allowed) errno = EFBIG;
  return allowed;
}

static bool write_all(int fd, const void *data, size_t length, off_t offset) {
  if (!may_grow_to(offset + (off_t)length)) return false;
  for (size_t done = 0; done < length;) {
    ssize_t written = pwrite(fd, (const char *)data + done, length - done, offset + (off_t)done);
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) done += written;
  }
  return true;
}

static bool write_at(const void *data, size_t length, off_t offset) {
  int fd = open(path, O_WRONLY | O_CLOEXEC);
  if (fd < 0) return false;
  struct stat status;
  errno = ESTALE;
  bool written = fstat(fd, &status) == 0 && status.st_ino == inode && write_all(fd, data, length, offset);
  return close(fd) == 0 && written;
}

static void warn_unwritable(void) {
  const char *cure =
      errno == EFBIG ? "Raise `ulimit -f`" : "Give -o a folder that has room and that all hosts can write to";
  warn_once("cannot write %s: %s. The job goes on, but its profile will have gaps. %s.",
            path[0] ? path : "to the run folder", strerror(errno), cure);
}

static void lose_data(void) {
  warn_unwritable();
  store_set_flag(FLAG_LOST, true);
}

static bool reserve_more(void) {
  static char zeros[RESERVE_STEP];
  size_t step = REGION_SIZE - reserved < RESERVE_STEP ? REGION_SIZE - reserved : RESERVE_STEP;
  if (!write_at(zeros, step, (off_t)reserved)) return false;
  reserved += step;
  return true;
}

static void *map_file(int rank, int ranks) {
  void *region = MAP_FAILED;
  int fd = folder_create_rank_file(rank, ranks, path, sizeof path);
  struct stat status;
  if (fd >= 0 && fstat(fd, &status) == 0) {
    inode = status.st_ino;
    has_file = may_grow_to(REGION_SIZE) && ftruncate(fd, REGION_SIZE) == 0 && reserve_more();
  }
  if (has_file) {
    region = mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  } else {
    warn_unwritable();
    if (fd >= 0) unlink(path);
  }
  if (fd >= 0) close(fd);
  return region;
}

bool store_open(int rank, int ranks, struct checkpoint begin) {
  char *region = map_file(rank, ranks);
  is_mapped = region != MAP_FAILED;
  if (!is_mapped) region = mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (region == MAP_FAILED) return false;
  // Read-ahead would fill the page cache with the unused part, and on some file systems dirty it as well.
  madvise(region, REGION_SIZE, MADV_RANDOM);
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
  };
  __atomic_thread_fence(__ATOMIC_RELEASE);
  memcpy(header->magic, "RANKSCOP", sizeof header->magic);
  if (has_file && !is_mapped) {
    warn_once(
        "the run folder's file system cannot map files, so a killed rank loses its latest calls. "
        "Give -o a folder on another file system to keep them.");
  }
  return true;
}

static size_t used_size(uint32_t record_count) { return HEADER_SIZE + record_count * sizeof(struct record); }

uint32_t store_take_chunk(void) {
  static bool exhausted;
  if (LOAD(exhausted)) return 0;
  pthread_mutex_lock(&lock);
  uint32_t first = header->records;
  if (first == RECORD_LIMIT) {
    warn_once("rank %d has too many threads to count them all; its profile will have gaps.", header->rank);
    first = 0;
  } else if (is_mapped && used_size(first + CHUNK_RECORDS) > reserved && !reserve_more()) {
    warn_unwritable();
    first = 0;
  }
  if (first) {
    STORE(header->records, first + CHUNK_RECORDS);
  } else {
    store_set_flag(FLAG_LOST, true);
    STORE(exhausted, true);
  }
  pthread_mutex_unlock(&lock);
  return first;
}

bool store_is_crowded(void) { return LOAD(header->records) >= RECORD_LIMIT / 4 * 3; }

static uint32_t crc32c(uint32_t crc, const void *data, size_t length) {
  crc = ~crc;
  for (size_t i = 0; i < length; i++) {
    crc ^= ((const unsigned char *)data)[i];
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (0x82f63b78 & -(crc & 1));
  }
  return ~crc;
}

void store_append(enum block_kind kind, const void *payload, size_t length) {
  if (!has_file) return;
  struct block_header block = {.kind = kind, .length = length};
  block.checksum = crc32c(crc32c(0, &block.kind, sizeof block - sizeof block.checksum), payload, length);
  pthread_mutex_lock(&lock);
  // The payload goes first: until its header follows, a reader sees zeros there, and stops.
  if (write_at(payload, length, file_end + (off_t)sizeof block) && write_at(&block, sizeof block, file_end)) {
    file_end += (off_t)(sizeof block + length);
  } else {
    lose_data();
  }
  pthread_mutex_unlock(&lock);
}

void store_set_flag(enum flag flag, bool on) {
  if (((LOAD(header->flags) & flag) != 0) != on) {
    on ? __atomic_or_fetch(&header->flags, flag, __ATOMIC_RELEASE)
       : __atomic_and_fetch(&header->flags, ~flag, __ATOMIC_RELEASE);
  }
}

// Closing a file is what makes NFS write back its mapped pages, so this is worth doing with nothing to write.
void store_flush(void) {
  if (has_file && !write_at(header, is_mapped ? 0 : used_size(LOAD(header->records)), 0) && !is_mapped) lose_data();
}

void store_checkpoint(void) {
  if (pthread_mutex_trylock(&lock) != 0) return;
  struct checkpoint now = clock_checkpoint();
  header->checkpoints[!header->latest] = now;
  STORE(header->latest, !header->latest);
  store_ticks_per_ns =
      (double)(now.tick - header->begin.tick) / (double)(now.monotonic_ns - header->begin.monotonic_ns);
  STORE(store_next_checkpoint, now.tick + (uint64_t)(store_ticks_per_ns * CHECKPOINT_NS));
  if (!is_mapped) store_flush();
  pthread_mutex_unlock(&lock);
}
