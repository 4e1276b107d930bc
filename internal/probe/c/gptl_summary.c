// GPTL's functions that take a communicator: the summary over ranks, and the timed barrier.
//
// Rows are merged up a binomial tree, on a communicator of our own so that no receive of the program can match them.
// They travel in batches of a fixed size: a rank that has no memory, or no timers, still takes its part.
#include <errno.h>
#include <stdlib.h>

#include "call.h"
#include "gptl.h"
#include "handle.h"
#include "lifecycle.h"
#include "link.h"
#include "text.h"

struct extreme {
  double seconds;
  int rank, thread;
};

struct row {
  struct label label;
  uint64_t key, calls;
  int ranks, running;
  double mean, squares;  // of each rank's slowest thread; the squares are of the differences from the mean
  struct extreme most, least;
};

enum { BATCH_ROWS = 32 };

struct batch {
  int count;
  bool threaded, lacking;
  struct row rows[BATCH_ROWS];
};

struct summary {
  struct map *by_key;
  struct list *rows;
  size_t count;
  bool threaded, lacking;
};

static struct row *row_at(const struct summary *summary, size_t i) { return summary->rows->at[i]; }

// Gives the row that has this one's key, or null if there was none and this one has been added.
static struct row *find_or_add(struct summary *summary, const struct row *row) {
  struct row *known = map_get(summary->by_key, row->key);
  if (known) return known;
  struct row *copy = malloc(sizeof *copy);
  if (copy && list_set(&summary->rows, summary->count, copy) && map_add(&summary->by_key, row->key, copy)) {
    *copy = *row;
    summary->count++;
  } else {
    free(copy);
    summary->lacking = true;
  }
  return NULL;
}

static void join(struct row *sum, const struct row *row) {
  sum->calls += row->calls;
  sum->running += row->running;
  if (row->most.seconds > sum->most.seconds) sum->most = row->most;
  if (row->least.seconds < sum->least.seconds) sum->least = row->least;
}

static void add_own_timers(struct summary *summary, int rank) {
  int threads = gptl_threads();
  summary->threaded = threads > 1;
  for (int thread = 0; thread < threads; thread++) {
    const struct timing *timing = timing_numbered(thread);
    for (uint32_t i = 0; i < timing_listed(timing); i++) {
      const struct timer *timer = timing_timer(timing, i);
      struct extreme total = {gptl_total(&timer->figures), rank, thread};
      struct row row = {gptl_label(timer),
                        mix_text(0, timer->text),
                        timer->figures.count,
                        1,
                        timer->running > 0,
                        total.seconds,
                        0,
                        total,
                        total};
      struct row *sum = find_or_add(summary, &row);
      if (sum) join(sum, &row);
      if (sum) sum->mean = sum->most.seconds;
    }
  }
}

static void add_ranks(struct summary *summary, const struct row *row) {
  struct row *sum = find_or_add(summary, row);
  if (!sum) return;
  join(sum, row);
  double difference = row->mean - sum->mean;
  double share = (double)row->ranks / (sum->ranks + row->ranks);
  sum->squares += row->squares + difference * difference * sum->ranks * share;
  sum->mean += difference * share;
  sum->ranks += row->ranks;
}

// A batch that is not full is the last.
static void send_rows(const struct summary *summary, word comm, int to) {
  struct batch batch = {.count = BATCH_ROWS, .threaded = summary->threaded, .lacking = summary->lacking};
  for (size_t sent = 0; batch.count == BATCH_ROWS;) {
    for (batch.count = 0; batch.count < BATCH_ROWS && sent < summary->count; batch.count++) {
      batch.rows[batch.count] = *row_at(summary, sent++);
    }
    mpi.Send(&batch, sizeof batch, abi.byte.value, to, 0, comm);
  }
}

static void receive_rows(struct summary *summary, word comm, int from) {
  for (struct batch batch = {.count = BATCH_ROWS}; batch.count == BATCH_ROWS;) {
    if (mpi.Recv(&batch, sizeof batch, abi.byte.value, from, 0, comm, abi.status_ignore) != 0) {
      batch = (struct batch){.lacking = true};
    }
    summary->threaded |= batch.threaded;
    summary->lacking |= batch.lacking;
    for (int i = 0; i < batch.count; i++) add_ranks(summary, &batch.rows[i]);
  }
}

// The probe does not bring libm into a job.
static double square_root(double square) {
  double root = square > 1 ? square : 1;
  for (int i = 0; square > 0 && i < 200; i++) root = (root + square / root) / 2;
  return square > 0 ? root : 0;
}

static void print_extreme(FILE *file, struct extreme extreme, bool threaded) {
  fprintf(file, " %9.3f (%6d", extreme.seconds, extreme.rank);
  threaded ? fprintf(file, " %5d)", extreme.thread) : fputc(')', file);
}

static void print(FILE *file, const struct summary *summary, int ranks) {
  int width = (int)strlen("name");
  for (size_t i = 0; i < summary->count; i++) {
    int used = (int)strlen(row_at(summary, i)->label.text);
    if (used > width) width = used;
  }
  gptl_print_version(file);
  fprintf(file, "Total ranks in communicator=%d\nnthreads on rank 0=%d\n", ranks, gptl_threads());
  fputs(
      "Times are in seconds, and are totals of one thread.\n"
      "'ncalls' adds up the calls of all ranks and threads.\n"
      "'nranks' counts the ranks that have the timer; the others enter no figure.\n"
      "The mean and the sample standard deviation are over each rank's slowest thread.\n"
      "The largest and the smallest total are followed by where they were.\n",
      file);
  const char *where = summary->threaded ? "(rank  thread)" : "(rank  )";
  fprintf(file, "\n%-*s   ncalls nranks mean_time   std_dev   wallmax %s   wallmin %s\n", width, "name", where, where);
  for (size_t i = 0; i < summary->count; i++) {
    const struct row *row = row_at(summary, i);
    fprintf(file, "%-*s ", width, row->label.text);
    if (row->running) {
      fprintf(file, "NOT PRINTED: timer is currently ON for %d threads\n", row->running);
      continue;
    }
    gptl_print_count(file, row->calls);
    fprintf(file, " %6d %9.3f %9.3f", row->ranks, row->mean,
            row->ranks > 1 ? square_root(row->squares / (row->ranks - 1)) : 0);
    print_extreme(file, row->most, summary->threaded);
    print_extreme(file, row->least, summary->threaded);
    fputc('\n', file);
  }
}

// False if MPI refuses.
static bool gather(struct summary *summary, word comm, int rank, int ranks) {
  word own = 0;
  if (mpi.Comm_split(comm, 0, rank, &own) != 0) return false;
  if (LOAD(gptl.initialised)) add_own_timers(summary, rank);
  int step = 1;
  for (; step < ranks && !(rank & step); step *= 2) {
    if (rank + step < ranks) receive_rows(summary, own, rank + step);
  }
  if (rank > 0) send_rows(summary, own, rank - step);
  mpi.Comm_free(&own);
  return true;
}

// MPICH 4 has no such function, as its handles are the same in both languages.
static word c_handle(intptr_t comm, enum comm_language language) {
  word (*convert)(int) = language == COMM_OF_FORTRAN ? link_symbol("PMPI_Comm_f2c") : NULL;
  return (convert ? convert((int)comm) : comm) & mpi.handle_mask;
}

static int summarise(const char *function, word comm, const char *path, int length) {
  int rank = 0;
  int ranks = 0;
  if (is_null_comm(comm) || mpi.Comm_rank(comm, &rank) != 0 || mpi.Comm_size(comm, &ranks) != 0 ||
      comm_is_inter(comm)) {
    return gptl_error("%s: it needs an intracommunicator", function);
  }
  struct summary summary = {0};
  int result = gather(&summary, comm, rank, ranks) ? 0 : gptl_error("%s: MPI cannot copy the communicator", function);
  if (!gptl_is_initialised(function) || (length = gptl_name_length(function, path, length)) < 0) result = -1;
  if (rank == 0 && result == 0) {
    FILE *file = gptl_open(function, path, length);
    print(file, &summary, ranks);
    result = gptl_close(function, file);
  }
  if (summary.lacking) result = gptl_error("%s: some ranks' timers could not be gathered", function);
  for (size_t i = 0; i < summary.count; i++) free(row_at(&summary, i));
  map_free(summary.by_key);
  list_free(summary.rows);
  return result;
}

static bool has_mpi(const char *function) {
  bool usable = probe_can_use_mpi();
  if (!usable) gptl_error("%s: call it between MPI_Init and MPI_Finalize", function);
  return usable;
}

int rankscope_probe_gptl_summary(intptr_t comm, enum comm_language language, const char *path, int length) {
  static const char function[] = "GPTLpr_summary";
  int saved_errno = errno;
  const word *outer = self.frame;
  if (!outer) guard(__builtin_dwarf_cfa(), (word)__builtin_return_address(0));  // what MPI calls is not the program's
  int result = has_mpi(function) ? summarise(function, c_handle(comm, language), path, length) : -1;
  self.frame = outer;
  errno = saved_errno;
  return result;
}

// The barrier is the program's own, and takes place whatever becomes of the timer: other ranks wait in it.
int rankscope_probe_gptl_barrier(intptr_t comm, enum comm_language language, const char *name, int length) {
  static const char function[] = "GPTLbarrier";
  if (!has_mpi(function)) return -1;
  word args[] = {0, c_handle(comm, language)};
  int result = rankscope_probe_gptl_start(name, length);
  int error = handle_collective(function_named("MPI_Barrier"), SPELLING_MPI, args, __builtin_dwarf_cfa(),
                                (word)__builtin_return_address(0));
  if (result == 0) result = rankscope_probe_gptl_stop(name, length);
  return error ? gptl_error("%s: MPI_Barrier has failed", function) : result;
}
