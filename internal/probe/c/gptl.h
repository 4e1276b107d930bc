// What the parts of the GPTL interface share. docs/timers.md says how it differs from GPTL's.
#pragma once

#include <stdio.h>

#include "timer.h"

#pragma GCC visibility push(hidden)

enum { GPTL_NAME_LIMIT = 63 };
enum method { METHOD_FIRST_PARENT = 1, METHOD_LAST_PARENT, METHOD_MOST_FREQUENT, METHOD_FULL_TREE };
enum gptl_clock { UTR_TIME_OF_DAY = 1, UTR_NANOTIME, UTR_AIX, UTR_MPI, UTR_CLOCK_GETTIME, UTR_PLACEBO = 7 };

static const uint64_t GIVEN = UINT64_MAX;  // as a timer's latest ticks: the program gave the seconds

struct gptl {
  bool initialised;
  int errors, warnings;
  uint32_t resets;
  int openmp_threads;
  // GPTLfinalize keeps these options,
  bool sync, wall, cpu, abort_on_error, overhead, reports_growth, only_rank_0;
  int method, growth_percent;
  // and restores these.
  bool verbose, percent, preamble, by_timer, parents, collisions;
  int depth_limit, table_size, thread_limit, clock;
};

extern struct gptl gptl;

// Counts an error, and prints the first few. Returns -1, unless it ends the program as that has asked.
COLD __attribute__((format(printf, 1, 2))) int gptl_error(const char *pattern, ...);
COLD __attribute__((format(printf, 1, 2))) void gptl_warn(const char *pattern, ...);

// These two give an error, and are then false or negative.
bool gptl_is_initialised(const char *function);
int gptl_name_length(const char *function, const char *name, int length);

double gptl_seconds(uint64_t ticks);
double gptl_total(const struct figures *figures);
double gptl_cpu_seconds(int64_t time);

// How many threads GPTL shows: those of OpenMP, and up to the last that has a timer.
int gptl_threads(void);

// Opens a file for a report, or gives stderr. Closing returns GPTL's error code.
FILE *gptl_open(const char *function, const char *path, int length);
int gptl_close(const char *function, FILE *file);

// A name as tables show it. One that is too long is cut, and ends in a hash.
struct label {
  char text[GPTL_NAME_LIMIT + 1];
};

struct label gptl_label(const struct timer *timer);

// A thread's timers in the order of its table.
struct outline {
  struct outline_row {
    const struct timer *timer;
    uint32_t depth;
  } * rows;
  size_t count, capacity;
};

// False if there is no memory. The caller frees the rows.
bool gptl_outline(struct outline *outline, const struct timing *timing, bool flat);

uint64_t gptl_edge_count(const struct timer *timer, const struct edge *edge);

void gptl_print_count(FILE *file, uint64_t count);

// The lines with which both kinds of file begin.
void gptl_print_version(FILE *file);

#pragma GCC visibility pop
