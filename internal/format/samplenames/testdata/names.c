#include <stdlib.h>

void show(int id, const void *address);

typedef float row[7];
struct cell {
  double mass;
  int kind;
};

double matrix[30][50];                     // @matrix
static const int primes[] = {2, 3, 5, 7};  // @primes
static volatile row rows[3][5];            // @rows
struct cell cells[10];                     // @cells
long counter = 1;                          // @counter

__attribute__((noinline)) static void remember(void) {
  static short history[16];  // @history
  show(6, &history[9]);
}

__attribute__((noinline)) void *xmalloc(size_t size) {
  void *block = malloc(size);
  if (!block) abort();
  return block;
}

double *volatile pressure, *volatile density;

__attribute__((noinline)) void allocate_fields(void) {
  pressure = malloc(100021 * sizeof(double));  // @pressure
  density = xmalloc(100022 * sizeof(double));  // @density
}

__attribute__((noinline)) void store(long *to) { *to = 7; }  // @store

int main(void) {
  show(1, &matrix[4][9]);
  show(2, &primes[3]);
  show(3, (const void *)&rows[2][1][6]);
  show(4, &cells[7].kind);
  show(5, &counter);
  remember();
  show(7, (const void *)store);
  allocate_fields();
  return 0;
}
