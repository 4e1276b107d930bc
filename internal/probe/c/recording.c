// A timer that starts before MPI opens the file under the rank that the launcher's variables suggest. If no MPI library
// is loaded, that is taken as final. Otherwise the file stays out of sight until MPI_Init, or the exit, gives it a
// place.
#include "recording.h"

#include <unistd.h>

#include "clock.h"
#include "file.h"
#include "folder.h"
#include "job.h"
#include "link.h"
#include "lock.h"
#include "sampling.h"
#include "site.h"
#include "tape.h"
#include "timer_hooks.h"

static const int64_t LARGEST_CAP = 32000000000;  // the index of a sealed file has to fit in one block

static struct lock lock = LOCK_INITIALIZER;
static bool has_folder, is_placed, has_mpi;
static pid_t recorded_pid;

static void prepare(void) {
  has_folder = folder_find();
  long depth = has_folder ? setting("RANKSCOPE_DEPTH") : 1;
  if (depth > 1) site_depth = depth < DEPTH_LIMIT ? (int)depth : DEPTH_LIMIT;
  clock_choose();
  job_identify();
}

bool recording_prepare(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare);
  return has_folder;
}

static int64_t share_of_cap(int ranks) {
  int64_t share = setting("RANKSCOPE_TRACE") / ranks;
  return share < LARGEST_CAP ? share : LARGEST_CAP;
}

// A later description replaces an earlier.
static void describe(int ranks) {
  static struct fields fields;
  fields.length = 0;
  sampling_describe(&fields);
  job_describe_process(&fields, ranks);
  store_append(BLOCK_PROCESS, fields.text, fields.length);
}

static bool open_store(int rank, int ranks, struct checkpoint begin, enum placing placing) {
  if (!store_open(rank, ranks, begin, placing)) return false;
  recorded_pid = getpid();
  is_placed = placing != PLACE_LATER;
  header->depth = site_depth;
  if (placing == PLACE_NEVER) return true;
  describe(ranks);
  sampling_name_file(file_home());
  store_append(BLOCK_FUNCTIONS, function_names, sizeof function_names);
  if (setting("RANKSCOPE_TRACE") > 0) tape_begin(share_of_cap(ranks));
  return true;
}

static void place(int rank, int ranks) {
  tape_adjust_cap(share_of_cap(ranks) - share_of_cap(header->ranks));
  describe(ranks);
  if (!is_placed || rank != header->rank || ranks != header->ranks) store_place(rank, ranks);
  is_placed = true;
  sampling_name_file(file_home());
}

bool recording_join_mpi(int rank, int ranks, struct checkpoint begin) {
  if (!lock_take(&lock)) return false;
  if (!header) {
    has_mpi = open_store(rank, ranks, begin, has_folder ? PLACE_NOW : PLACE_NEVER);
  } else if (getpid() == recorded_pid) {
    place(rank, ranks);
    header->ready = clock_checkpoint();
    has_mpi = true;
  }
  lock_give_up(&lock);
  return has_mpi;
}

bool recording_open_for_timers(void) {
  if (!recording_prepare()) return false;
  sampling_start();
  enum placing placing = LOAD(header) || link_library("PMPI_Init") ? PLACE_LATER : PLACE_NOW;
  if (!lock_take(&lock)) return false;
  if (!header) {
    int rank = 0;
    int ranks = 0;
    job_guess_position(&rank, &ranks);
    if (open_store(rank, ranks, clock_checkpoint(), placing)) store_flush();
  }
  lock_give_up(&lock);
  return getpid() == recorded_pid;
}

// A forked child shares the mapping, and must leave it alone.
__attribute__((destructor)) static void note_exit(void) {
  if (!header || getpid() != recorded_pid) return;
  if (!self.frame && !self.busy) timers_retire();
  if (!(header->flags & FLAG_FINISHED) || timers.linked) store_checkpoint(0);
  if (!is_placed && !self.frame) store_place(header->rank, header->ranks);
  if (!is_placed) sampling_name_file(file_home());
  sampling_stop();
  if (!has_mpi) store_set_flag(FLAG_FINISHED, true);
  store_set_flag(FLAG_EXITED, true);
  store_close();
}
