#include "sampling.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock.h"
#include "folder.h"
#include "heap.h"
#include "job.h"
#include "lock.h"
#include "note.h"
#include "recording.h"
#include "sampler.h"
#include "store.h"

enum { ARRAY_NAME_LIMIT = 255, DIMENSION_LIMIT = 15 };

bool sampling_is_on;

static struct welcome welcome;
static struct lock asking = LOCK_INITIALIZER;

static const char *request(void) {
  const char *text = getenv("RANKSCOPE_SAMPLE");
  return text && *text && getenv("RANKSCOPE_FOLDER") ? text : NULL;
}

static void start(void) {
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  if (request()) sampler_join(&welcome);
  if (welcome.channel && notes_share(welcome.channel, welcome.bell)) {
    STORE(sampling_is_on, true);
    if (welcome.message[0]) warn_once_of("sampling", "%s", welcome.message);
    welcome.message[0] = '\0';
  } else {
    notes_close();
    if (request()) warn_once_of("no-sampling", "the job runs and is profiled, but not sampled: %s", welcome.message);
  }
  pthread_setcancelstate(cancel_state, &cancel_state);
}

void sampling_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
}

void sampling_describe(struct fields *fields) {
  if (request()) add_field(fields, "sample=%s", request());
  if (request() && welcome.message[0]) add_field(fields, "sample_failure=%s", welcome.message);
}

void sampling_name_file(const char *rank_file) {
  if (sampling_is_on) note_write(ESSENTIAL, NOTE_FILE, NULL, 0, rank_file, strlen(rank_file));
}

void sampling_pause(bool paused) {
  if (sampling_is_on) note_write(ESSENTIAL, NOTE_PAUSE, &(uint64_t){paused}, 1, NULL, 0);
}

static bool ask(enum note kind, const uint64_t *words, size_t count) {
  if (LOAD(notes_state) != NOTES_SHARED || !lock_take(&asking)) return false;
  bool answered = note_ask(kind, words, count, "");
  lock_give_up(&asking);
  return answered;
}

void sampling_stop(void) {
  ask(NOTE_EXIT, NULL, 0);
  notes_close();
}

// What follows is for the program's own calls. With one of these, even a program that has no MPI is sampled.

int rankscope_probe_is_sampled(void) {
  int saved_errno = errno;
  if (!LOAD(sampling_is_on) && request()) recording_open_for_timers();
  errno = saved_errno;
  return LOAD(notes_state) == NOTES_SHARED;
}

static void tell(enum note kind, const uint64_t *words, size_t count, const char *text, size_t length) {
  int saved_errno = errno;
  if (rankscope_probe_is_sampled()) note_write(ESSENTIAL, kind, words, count, text, length);
  errno = saved_errno;
}

void rankscope_probe_sample_region(int begins, enum sampled_threads threads) {
  uint64_t tid = threads == THIS_THREAD_FETCHED ? syscall(SYS_gettid) : 0;
  tell(begins ? NOTE_BEGIN : NOTE_END, &tid, 1, NULL, 0);
}

static size_t array_name_length(const char *name, int length) {
  size_t size = !name ? 0 : strnlen(name, length == TERMINATED ? ARRAY_NAME_LIMIT + 1 : (size_t)length);
  return size <= ARRAY_NAME_LIMIT ? size : 0;
}

int rankscope_probe_register(const char *name, int length, const void *address, size_t element_size, int dimensions,
                             const size_t *extents, int in_fortran_order) {
  size_t size = array_name_length(name, length);
  if (!size || !address || !element_size || dimensions < 0 || dimensions > DIMENSION_LIMIT || (dimensions && !extents))
    return -1;
  uint64_t words[4 + DIMENSION_LIMIT] = {(uint64_t)address, element_size, in_fortran_order != 0, dimensions};
  int64_t bytes = 0;
  if (__builtin_add_overflow(element_size, 0, &bytes)) return -1;
  for (int i = 0; i < dimensions; i++) {
    if (__builtin_mul_overflow(bytes, extents[i], &bytes)) return -1;
    words[4 + i] = extents[i];
  }
  tell(NOTE_REGISTER, words, 4 + dimensions, name, size);
  if (LOAD(notes_state) == NOTES_SHARED) heap_watch(address);
  return 0;
}

int rankscope_probe_unregister(const char *name, int length) {
  size_t size = array_name_length(name, length);
  if (size) tell(NOTE_UNREGISTER, NULL, 0, name, size);
  return size ? 0 : -1;
}

void rankscope_probe_sample_rate(uint64_t period, uint64_t frequency, uint64_t least_latency) {
  int saved_errno = errno;
  if (rankscope_probe_is_sampled()) ask(NOTE_CONFIGURE, (uint64_t[]){period, frequency, least_latency}, 3);
  errno = saved_errno;
}

int rankscope_probe_expect_accesses(void) {
  if (request() && strncmp(request(), "memory", strlen("memory")) == 0) return 1;
  static bool has_said;
  int rank = 0;
  int ranks = 0;
  if (__atomic_exchange_n(&has_said, true, __ATOMIC_RELAXED)) return 0;
  job_guess_position(&rank, &ranks);
  if (rank == 0)
    rankscope_probe_warn("no-accesses",
                         "this program gets no samples, as it was not started by `rankscope run --memory`");
  return 0;
}

void rankscope_probe_warn(const char *topic, const char *message) {
  int saved_errno = errno;
  if (getenv("RANKSCOPE_FOLDER")) recording_prepare();
  warn_once_of(topic, "%s", message);
  errno = saved_errno;
}

static char definitions_path[PATH_MAX];
static bool is_described;  // nothing has been fetched since that file was written

// The rank's own file of samples would not do: it has no place until MPI_Init, which may never come.
static void name_definitions(void) {
  char name[64];
  format(name, sizeof name, "fetched-%lx-%d-%ld", clock_identity(), getpid(), clock_ns(CLOCK_REALTIME));
  if (!folder_work_path(definitions_path, name)) definitions_path[0] = '\0';
}

const char *rankscope_probe_describe_samples(int *rank) {
  *rank = LOAD(header) ? header->rank : 0;
  if (LOAD(notes_state) != NOTES_SHARED || !lock_take(&asking)) return definitions_path;
  int saved_errno = errno;
  if (!definitions_path[0]) name_definitions();
  if (!is_described) is_described = note_ask(NOTE_DESCRIBE, NULL, 0, definitions_path);
  lock_give_up(&asking);
  errno = saved_errno;
  return definitions_path;
}

int rankscope_probe_fetch_samples(struct rankscope_probe_sample *samples, int room) {
  if (room <= 0 || LOAD(notes_state) != NOTES_SHARED || !lock_take(&asking)) return 0;
  int saved_errno = errno;
  uint32_t most = room < BATCH_SAMPLES ? room : BATCH_SAMPLES;
  uint32_t count = note_ask(NOTE_FETCH, (uint64_t[]){syscall(SYS_gettid), most}, 2, "") ? channel->batch_length : 0;
  if (count) is_described = false;
  memcpy(samples, channel->batch, (count < most ? count : most) * sizeof *samples);
  lock_give_up(&asking);
  errno = saved_errno;
  return (int)(count < most ? count : most);
}
