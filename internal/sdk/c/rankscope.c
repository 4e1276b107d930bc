// rankscope.h, and the Fortran module of that name.
#include "rankscope.h"

#include "entry.h"

__attribute__((constructor)) static void announce(void) { rankscope_probe_link(NULL); }

int rankscope_begin(const char *name) { return rankscope_probe_begin(name, TERMINATED) ? 0 : -1; }
int rankscope_end(const char *name) { return rankscope_probe_end(name, TERMINATED); }
const char *rankscope_begin_named(const char *name) { return rankscope_probe_begin(name, TERMINATED); }

static int trimmed(const char *name, int length) {
  while (length > 0 && (name[length - 1] == ' ' || !name[length - 1])) length--;
  return length;
}

void rankscope_begin_(const char *name, int length) { rankscope_probe_begin(name, trimmed(name, length)); }
void rankscope_end_(const char *name, int length) { rankscope_probe_end(name, trimmed(name, length)); }
