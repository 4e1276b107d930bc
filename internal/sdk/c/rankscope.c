// rankscope.h, and the Fortran module of that name.
#include "rankscope.h"

#include "entry.h"

__attribute__((constructor)) static void announce(void) { rankscope_probe_link(NULL); }

int rankscope_begin(const char *name) { return rankscope_probe_begin(name, TERMINATED) ? 0 : -1; }
int rankscope_end(const char *name) { return rankscope_probe_end(name, TERMINATED); }
const char *rankscope_begin_named(const char *name) { return rankscope_probe_begin(name, TERMINATED); }

void rankscope_sampling_begin(void) { rankscope_probe_sample_region(1, ALL_THREADS); }
void rankscope_sampling_end(void) { rankscope_probe_sample_region(0, ALL_THREADS); }

int rankscope_register_array(const char *name, const void *address, size_t element_size, int dimensions,
                             const size_t *extents) {
  return rankscope_probe_register(name, TERMINATED, address, element_size, dimensions, extents, 0);
}

int rankscope_unregister_array(const char *name) { return rankscope_probe_unregister(name, TERMINATED); }

static int trimmed(const char *name, int length) {
  while (length > 0 && (name[length - 1] == ' ' || !name[length - 1])) length--;
  return length;
}

void rankscope_begin_(const char *name, int length) { rankscope_probe_begin(name, trimmed(name, length)); }
void rankscope_end_(const char *name, int length) { rankscope_probe_end(name, trimmed(name, length)); }
void rankscope_sampling_begin_(void) { rankscope_sampling_begin(); }
void rankscope_sampling_end_(void) { rankscope_sampling_end(); }

void rankscope_register_array_(const char *name, const void *array, const int32_t *element_bytes,
                               const int32_t *dimensions, const int32_t *shape, int length) {
  enum { MOST_DIMENSIONS = 15 };
  size_t extents[MOST_DIMENSIONS];
  for (int i = 0; i < *dimensions && i < MOST_DIMENSIONS; i++) extents[i] = shape[i];
  rankscope_probe_register(name, trimmed(name, length), array, *element_bytes, *dimensions, extents, 1);
}

void rankscope_unregister_array_(const char *name, int length) {
  rankscope_probe_unregister(name, trimmed(name, length));
}
