// Mitos.h: the symbols that handlers see. The sampler has its own list, for the folder and for `rankscope memory`.
//
// A handler gets its samples late, so a symbol that has been removed is kept, with the times between which it held.
#include <pthread.h>
#include <search.h>

#include "Mitos.h"
#include "entry.h"

enum { SYMBOL_LIMIT = 4096, DIMENSION_LIMIT = 15, INDICES = 3 };

struct symbol {
  const char *name;
  uint64_t start, bytes, from, until;
  size_t element_size, dimensions, extents[INDICES];
};

static const uint64_t FOR_EVER = UINT64_MAX;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct symbol symbols[2 * SYMBOL_LIMIT];  // latest last
static size_t count;
static void *names;  // never freed, as copies of samples point to them

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static const char *known_name(const char *name) {
  const char **found = tfind(name, &names, compare_names);
  return found ? *found : NULL;
}

static const char *lasting_name(const char *name) {
  char *copy = known_name(name) ? NULL : strdup(name);
  if (copy && !tsearch(copy, &names, compare_names)) free(copy);
  return known_name(name);
}

// Drops the oldest of those that have been removed and, if that is not enough, of the others.
static void make_room(void) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (symbols[i].until == FOR_EVER || i - kept >= SYMBOL_LIMIT) symbols[kept++] = symbols[i];
  }
  count = SYMBOL_LIMIT;
  memmove(symbols, symbols + kept - count, count * sizeof *symbols);
}

void Mitos_add_symbol(const char *name, const void *address, size_t element_size, const size_t *extents,
                      unsigned dimensions) {
  struct symbol symbol = {.start = (uint64_t)address,
                          .bytes = element_size,
                          .from = now(),
                          .until = FOR_EVER,
                          .element_size = element_size,
                          .dimensions = dimensions < INDICES ? dimensions : INDICES};
  size_t slowest_first[DIMENSION_LIMIT];
  for (unsigned i = 0; extents && dimensions <= DIMENSION_LIMIT && i < dimensions; i++) {
    slowest_first[dimensions - 1 - i] = extents[i];
    symbol.bytes *= extents[i];
    if (i < INDICES) symbol.extents[i] = extents[i];
  }
  if (rankscope_probe_register(name, TERMINATED, address, element_size, (int)dimensions, extents ? slowest_first : NULL,
                               0) != 0) {
    if (rankscope_probe_is_sampled())
      rankscope_probe_warn("mitos-symbol",
                           "Mitos_add_symbol ignores a symbol unless it has a name of 1 to 255 bytes, an address, an "
                           "element's size and at most 15 extents");
    return;
  }
  pthread_mutex_lock(&lock);
  if (count == sizeof symbols / sizeof *symbols) make_room();
  symbol.name = lasting_name(name);
  if (symbol.name) symbols[count++] = symbol;
  pthread_mutex_unlock(&lock);
}

void Mitos_remove_symbol(const char *name) {
  if (rankscope_probe_unregister(name, TERMINATED) != 0) return;
  pthread_mutex_lock(&lock);
  const char *known = known_name(name);
  for (struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
    if (symbol->name == known && symbol->until == FOR_EVER) symbol->until = now();
  }
  pthread_mutex_unlock(&lock);
}

static struct symbol symbol_at(uint64_t address, uint64_t time) {
  struct symbol found = {.name = "??", .dimensions = 1};
  pthread_mutex_lock(&lock);
  for (size_t i = count; i-- > 0 && !found.bytes;) {
    const struct symbol *s = &symbols[i];
    if (address - s->start < s->bytes && s->from <= time && time <= s->until) found = *s;
  }
  pthread_mutex_unlock(&lock);
  return found;
}

// Dimensions past the third are folded into it, as in the folder's table.
int Mitos_resolve_symbol(struct perf_event_sample *sample) {
  if (!sample) return 1;
  struct symbol symbol = symbol_at(sample->addr, sample->time ? sample->time : now());
  sample->data_symbol = symbol.name;
  sample->data_size = symbol.element_size;
  sample->num_dims = symbol.dimensions;
  size_t element = symbol.bytes ? (sample->addr - symbol.start) / symbol.element_size : 0;
  for (size_t i = 0; i < INDICES; i++) {
    size_t extent = i + 1 < symbol.dimensions ? symbol.extents[i] : SIZE_MAX;
    sample->access_index[i] = element % extent;
    element /= extent;
  }
  return !symbol.bytes;
}

static long index_of(const struct perf_event_sample *sample, size_t dimension) {
  return !sample ? -1 : dimension < sample->num_dims ? (long)sample->access_index[dimension] : 0;
}

long Mitos_x_index(struct perf_event_sample *sample) { return index_of(sample, 0); }
long Mitos_y_index(struct perf_event_sample *sample) { return index_of(sample, 1); }
long Mitos_z_index(struct perf_event_sample *sample) { return index_of(sample, 2); }
