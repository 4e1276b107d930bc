// Prints where things are in the running program: a line for each call of show, one with the stack of each
// allocation of a marked size, and at the end the memory map.
#include <execinfo.h>
#include <stdio.h>

void *__libc_malloc(size_t size);

enum { MARKED = 800000, MARKS = 100, DEPTH = 32 };

void show(int id, const void *address) { printf("show %d %p\n", id, address); }

// The mark of a block is the number of doubles that it has beyond MARKED bytes.
void *malloc(size_t size) {
  if (size > MARKED && size < MARKED + MARKS * sizeof(double)) {
    void *stack[DEPTH];
    int depth = backtrace(stack, DEPTH);
    printf("show %zu", (size - MARKED) / sizeof(double));
    for (int i = 1; i < depth; i++) printf(" %p", stack[i]);
    puts("");
  }
  return __libc_malloc(size);
}

__attribute__((destructor)) static void show_map(void) {
  FILE *map = fopen("/proc/self/maps", "r");
  for (int c; (c = getc(map)) != EOF;) putchar(c);
}
