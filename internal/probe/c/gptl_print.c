// One process's timing file. Scripts read these, so headings and columns are GPTL's to the character.
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "gptl.h"
#include "text.h"

enum { INDENT = 2, INDENT_LIMIT = 127, LEAST_NAME_WIDTH = 9, EXACT_COUNT_LIMIT = 1000000 };

struct page {
  FILE *file;
  int threads;
  bool flat;
  double own_cost, parent_cost;  // the seconds that a call adds to its timer, and to the one around it
  const struct timer *first;     // of thread 0, or null
};

struct label gptl_label(const struct timer *timer) {
  enum { HASH_LENGTH = 9 };
  struct label label = {0};
  size_t kept = timer->length <= GPTL_NAME_LIMIT ? timer->length : GPTL_NAME_LIMIT - HASH_LENGTH;
  for (size_t i = 0; i < kept; i++) label.text[i] = printable_char(timer->text[i]);
  if (kept < timer->length) format(label.text + kept, HASH_LENGTH + 1, "@%08X", (uint32_t)mix_text(0, timer->text));
  return label;
}

static int label_width(const struct timer *timer) {
  return timer->length < GPTL_NAME_LIMIT ? (int)timer->length : GPTL_NAME_LIMIT;
}

FILE *gptl_open(const char *function, const char *path, int length) {
  char *name = strndup(path, length);
  bool wants_file = !name || strcmp(name, "stderr") != 0;
  FILE *file = name && wants_file ? fopen(name, "we") : NULL;
  if (!file && wants_file) {
    gptl_warn("%s: cannot write \"%s\" (%s), so it goes to stderr", function, printable(path, length).text,
              strerror(errno));
  }
  free(name);
  return file ? file : stderr;
}

int gptl_close(const char *function, FILE *file) {
  if (file == stderr) return 0;
  bool failed = ferror(file);
  return fclose(file) == 0 && !failed ? 0 : gptl_error("%s: the file is incomplete: %s", function, strerror(errno));
}

void gptl_print_version(FILE *file) {
  fputs("GPTL version info: 8.1.1 (rankscope)\n", file);
  if (LOAD(gptl.errors))
    fputs("WARNING: GPTLerror: some calls failed. See the lines with \"GPTL error\" on stderr.\n", file);
  if (LOAD(timers.overrun))
    fputs("WARNING: functions that were left by longjmp or an exception were timed until their caller returned.\n",
          file);
}

static void print_introduction(const struct page *page) {
  static const char *const methods[] = {"", "first_parent", "last_parent", "most_frequent", "full_tree"};
  FILE *file = page->file;
  gptl_print_version(file);
  if (page->flat)
    fputs("WARNING: IMPERFECT NESTING: timers were stopped out of order, so the tables are flat.\n", file);
  fputs("HAVE_LIBMPI was true\n  ENABLE_PMPI was true\nHAVE_PAPI was false\n", file);
  const char *clock = gptl.clock == UTR_PLACEBO ? "placebo" : clock_is_tsc ? "nanotime" : "clock_gettime";
  fprintf(file, "Underlying timing routine was %s.\n", clock);
  fprintf(file, "Total overhead of 1 GPTL start or GPTLstop call=%g seconds\n",
          (page->own_cost + page->parent_cost) / 2);
  if (gptl.preamble) {
    fprintf(file, "\nPrint method was %s.\n", methods[gptl.method]);
    fputs(
        "Times are in seconds and include the timers inside; max and min are those of one call.\n"
        "selfOH estimates how much of a timer's time went to timing it, and parentOH what that added around it.\n"
        "A row marked * has several parents, and its figures cover them all.\n"
        "A row marked ! is running, and its figures end at its latest stop.\n",
        file);
  }
  float size = 0;
  float resident = 0;
  rankscope_probe_gptl_memory(&size, &resident);
  fprintf(file, "\nProcess size=%f MB rss=%f MB\n\n", size, resident);
}

static void print_headings(const struct page *page, int name_width, bool by_timer) {
  FILE *file = page->file;
  fprintf(file, "%*s   Called  Recurse", name_width, "");
  if (gptl.cpu) fputs("     usr       sys  usr+sys", file);
  if (gptl.wall) fputs("     Wall      max      min", file);
  if (gptl.wall && gptl.percent && page->first) {
    fprintf(file, " %%_of_%4.4s%s", gptl_label(page->first).text, by_timer ? " " : "");
  }
  if (gptl.wall && gptl.overhead) fputs("   selfOH parentOH", file);
  fputs(by_timer ? "\n" : " AVG_MPI_BYTES\n", file);
}

void gptl_print_count(FILE *file, uint64_t count) {
  count < EXACT_COUNT_LIMIT ? fprintf(file, "%8lu", count) : fprintf(file, "%8.1e", (double)count);
}

static void print_seconds(FILE *file, double seconds) { fprintf(file, seconds < 0.01 ? " %8.2e" : " %8.3f", seconds); }

static void print_figures(const struct page *page, const struct figures *figures) {
  FILE *file = page->file;
  double count = (double)figures->count;
  fputc(' ', file);
  gptl_print_count(file, figures->count);
  if (!figures->recursions) {
    fputs("     -   ", file);
  } else if (figures->count < EXACT_COUNT_LIMIT) {
    fprintf(file, " %8lu", figures->recursions);
  } else {
    fprintf(file, " %8.0e", (double)figures->recursions);
  }
  if (gptl.cpu) {
    double user = gptl_cpu_seconds(figures->user);
    double system = gptl_cpu_seconds(figures->system);
    fprintf(file, " %8.1e %8.1e %8.1e", user, system, user + system);
  }
  if (gptl.wall) {
    print_seconds(file, gptl_total(figures));
    print_seconds(file, gptl_seconds(figures->longest));
    print_seconds(file, figures->shortest_inverted ? gptl_seconds(~figures->shortest_inverted) : 0);
    double whole = page->first ? gptl_total(&page->first->figures) : 0;
    if (gptl.percent && page->first) fprintf(file, " %8.2f", whole > 0 ? 100 * gptl_total(figures) / whole : 0);
    if (gptl.overhead) fprintf(file, " %8.3f %8.3f", count * page->own_cost, count * page->parent_cost);
  }
  if (figures->bytes > 0 && figures->count) {
    fprintf(file, "%13.3e \n", (double)figures->bytes / count);
  } else {
    fputs("       -      \n", file);
  }
}

static bool has_several_parents(const struct timer *timer) {
  const struct edge *first = LOAD(timer->edges);
  return first && LOAD(first->next);
}

static int indent_of(const struct outline_row *row) {
  return INDENT * (int)(row->depth < INDENT_LIMIT ? row->depth : INDENT_LIMIT);
}

static uint64_t calls_of(const struct timing *timing) {
  uint64_t calls = 0;
  for (uint32_t i = 0; i < timing_listed(timing); i++) calls += timing_timer(timing, i)->figures.count;
  return calls;
}

static double overhead_of(const struct page *page, int thread) {
  return (double)calls_of(timing_numbered(thread)) * (page->own_cost + page->parent_cost);
}

static bool print_thread(const struct page *page, int thread) {
  FILE *file = page->file;
  struct outline outline = {0};
  bool whole = gptl_outline(&outline, timing_numbered(thread), page->flat);
  int width = page->flat ? LEAST_NAME_WIDTH : LEAST_NAME_WIDTH - INDENT;
  for (size_t i = 0; i < outline.count; i++) {
    int used = indent_of(&outline.rows[i]) + label_width(outline.rows[i].timer);
    if (used > width) width = used;
  }
  fprintf(file, "%sStats for thread %d:\n", thread ? "\n" : "", thread);
  print_headings(page, page->flat ? width : INDENT + width, false);
  for (size_t i = 0; i < outline.count; i++) {
    const struct timer *timer = outline.rows[i].timer;
    const char *mark = page->flat ? "" : timer->running ? "! " : has_several_parents(timer) ? "* " : "  ";
    int indent = indent_of(&outline.rows[i]);
    fprintf(file, "%s%*s%-*s", mark, indent, "", width - indent, gptl_label(timer).text);
    print_figures(page, &timer->figures);
  }
  free(outline.rows);
  fprintf(file, "%sOverhead sum = %9.3g wallclock seconds\n", gptl.wall && gptl.overhead ? "\n" : "",
          overhead_of(page, thread));
  uint64_t calls = calls_of(timing_numbered(thread));
  calls < EXACT_COUNT_LIMIT ? fprintf(file, "Total calls  = %lu\n", calls)
                            : fprintf(file, "Total calls  = %9.3e\n", (double)calls);
  return whole;
}

static const struct timer *namesake(const struct timer *timer, int thread) {
  return timer_listed(timing_numbered(thread), timer->text, timer->length);
}

// Whether this thread is the first of several that have the timer.
static bool leads_namesakes(const struct page *page, const struct timer *timer, int thread) {
  for (int other = 0; other < page->threads; other++) {
    if (other != thread && namesake(timer, other)) return other > thread;
  }
  return false;
}

static void print_namesakes(const struct page *page, const struct timer *timer, int width) {
  struct figures sum = {0};
  for (int thread = 0; thread < page->threads; thread++) {
    const struct timer *same = namesake(timer, thread);
    if (!same) continue;
    struct figures one = same->figures;
    fprintf(page->file, "%3.3d %-*s", thread, width, gptl_label(timer).text);
    print_figures(page, &one);
    sum.count += one.count;
    sum.recursions += one.recursions;
    sum.ticks += one.ticks;
    sum.given += one.given;
    sum.bytes += one.bytes;
    sum.user += one.user;
    sum.system += one.system;
    if (one.longest > sum.longest) sum.longest = one.longest;
    if (one.shortest_inverted > sum.shortest_inverted) sum.shortest_inverted = one.shortest_inverted;
  }
  fprintf(page->file, "SUM %-*s", width, gptl_label(timer).text);
  print_figures(page, &sum);
  fputc('\n', page->file);
}

static void print_by_timer(const struct page *page) {
  int width = 0;
  for (int printing = 0; printing <= 1; printing++) {
    if (printing) fputs("\nSame stats sorted by timer for threaded regions:\nThd ", page->file);
    if (printing) print_headings(page, width, true);
    for (int thread = 0; thread < page->threads; thread++) {
      const struct timing *timing = timing_numbered(thread);
      for (uint32_t i = 0; i < timing_listed(timing); i++) {
        const struct timer *timer = timing_timer(timing, i);
        if (!leads_namesakes(page, timer, thread)) continue;
        if (printing) print_namesakes(page, timer, width);
        if (!printing && label_width(timer) > width) width = label_width(timer);
      }
    }
  }
  if (!gptl.wall || !gptl.overhead) return;
  double sum = 0;
  for (int thread = 0; thread < page->threads; thread++) {
    fprintf(page->file, "OVERHEAD.%3.3d (wallclock seconds) = %9.3g\n", thread, overhead_of(page, thread));
    sum += overhead_of(page, thread);
  }
  fprintf(page->file, "OVERHEAD.SUM (wallclock seconds) = %9.3g\n", sum);
}

static void print_full_name(FILE *file, const struct timer *timer) {
  for (uint32_t i = 0; i < timer->length; i++) fputc(printable_char(timer->text[i]), file);
  fputc('\n', file);
}

static void print_long_names(FILE *file, int thread) {
  const struct timing *timing = timing_numbered(thread);
  fprintf(file, "thread %d long name translations (empty when no auto-instrumentation):\n", thread);
  for (uint32_t i = 0; i < timing_listed(timing); i++) {
    const struct timer *timer = timing_timer(timing, i);
    if (timer->length <= GPTL_NAME_LIMIT) continue;
    fprintf(file, "%s = ", gptl_label(timer).text);
    print_full_name(file, timer);
  }
}

static void print_parents(FILE *file, int thread) {
  const struct timing *timing = timing_numbered(thread);
  bool begun = false;
  for (uint32_t i = 0; i < timing_listed(timing); i++) {
    const struct timer *timer = timing_timer(timing, i);
    if (!has_several_parents(timer)) continue;
    if (!begun) fprintf(file, "\nMultiple parent info for thread %d:\n", thread);
    if (!begun && gptl.preamble && thread == 0) {
      fputs("Each group says how often a timer was started inside each parent, and ends with that timer's calls.\n\n",
            file);
    }
    begun = true;
    for (const struct edge *edge = LOAD(timer->edges); edge; edge = LOAD(edge->next)) {
      gptl_print_count(file, gptl_edge_count(timer, edge));
      fputc(' ', file);
      print_full_name(file, edge->parent);
    }
    gptl_print_count(file, timer->figures.count);
    fputs("   ", file);
    print_full_name(file, timer);
    fputc('\n', file);
  }
}

static void print_internals(const struct page *page) {
  size_t bytes = 0;
  for (int thread = 0; thread < page->threads; thread++) {
    const struct timing *timing = timing_numbered(thread);
    const struct map *map = timing ? LOAD(timing->by_text) : NULL;
    if (!map) continue;
    uint32_t displaced = 0;
    for (uint32_t i = 0; i <= map->mask; i++)
      displaced += map->slots[i].value && (hash(map->slots[i].key) & map->mask) != i;
    if (gptl.collisions) fprintf(page->file, "Total collisions thread %d = %u\n", thread, displaced);
    if (gptl.collisions && thread == 0) fprintf(page->file, "Size of hash table was %u\n", map->mask + 1);
    bytes += (map->mask + 1) * sizeof *map->slots + map->used * (sizeof(struct timer) + GPTL_NAME_LIMIT);
  }
  fprintf(page->file, "\nTotal GPTL memory usage = %g KB\n\nThread mapping:\n", (double)bytes / 1000);
  for (int thread = 0; thread < page->threads; thread++) {
    fprintf(page->file, "GPTLthreadid[%d] = %d\n", thread, timing_numbered(thread) ? thread : -1);
  }
}

static int print(const char *function, const char *path, int length) {
  const struct timing *first = timing_numbered(0);
  double pair = timers_seconds(1) * timers_pair_cost();
  double reading = timers_seconds(clock_cost);
  struct page page = {.file = gptl_open(function, path, length),
                      .threads = gptl_threads(),
                      .flat = LOAD(timers.disordered),
                      .own_cost = reading,
                      .parent_cost = pair > 2 * reading ? pair - reading : reading,
                      .first = timing_listed(first) ? timing_timer(first, 0) : NULL};
  print_introduction(&page);
  bool whole = true;
  for (int thread = 0; thread < page.threads; thread++) whole &= print_thread(&page, thread);
  if (gptl.by_timer && page.threads > 1) print_by_timer(&page);
  for (int thread = 0; thread < page.threads; thread++) print_long_names(page.file, thread);
  for (int thread = 0; gptl.parents && !page.flat && thread < page.threads; thread++) print_parents(page.file, thread);
  print_internals(&page);
  int result = gptl_close(function, page.file);
  return whole ? result : gptl_error("%s: there is no memory for the whole table", function);
}

int rankscope_probe_gptl_print_file(const char *path, int length) {
  static const char function[] = "GPTLpr_file";
  if (!gptl_is_initialised(function) || (length = gptl_name_length(function, path, length)) < 0) return -1;
  int saved_errno = errno;
  set_busy(true);
  int result = print(function, path, length);
  set_busy(false);
  errno = saved_errno;
  return result;
}

int rankscope_probe_gptl_print(int id) {
  char path[16] = "stderr";
  if (id >= 0 && id <= 999999) format(path, sizeof path, "timing.%06d", id);
  return rankscope_probe_gptl_print_file(path, TERMINATED);
}
