// Loops of the kinds that stall on memory, small enough to be stepped through between the two signals.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline))
enum { N = 40, LONG = 160 };

double a[N][N], b[N][N], c[N][N];
int counts[64];
__thread long per_thread[8];

struct node {
  long value;
  struct node *next;
};

struct particle {
  double x, y, z, force;
  int kind;
};

KERNEL void multiply(int rows, int columns, int inner) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      for (int k = 0; k < inner; k++) c[i][j] += a[i][k] * b[k][j];
}

KERNEL void triad(double *to, const double *x, const double *y, long n) {
  for (long i = 0; i < n; i++) to[i] = x[i] + 3 * y[i];
}

KERNEL void stencil(int rows, int columns) {
  for (int i = 1; i < rows; i++)
    for (int j = 1; j < columns; j++) c[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
}

KERNEL double gather(const double *x, const int *index, const double *weight, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[index[i]] * weight[i & 15];
  return sum;
}

KERNEL void sparse(double *y, const double *values, const int *starts, const int *column, const double *x, int rows) {
  for (int row = 0; row < rows; row++) {
    double sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[column[k]];
    y[row] = sum;
  }
}

KERNEL long walk(const struct node *p) {
  long sum = 0;
  for (; p; p = p->next) sum += p->value;
  return sum;
}

KERNEL int hop(const int *next, int n) {
  int i = 0;
  while (n--) i = next[i];
  return i;
}

KERNEL void histogram(const int *keys, int n) {
  for (int i = n - 1; i >= 0; i--) {
    counts[(unsigned)keys[i] * 2654435761u >> 26]++;
    per_thread[i & 7] += keys[i];
  }
}

KERNEL void forces(struct particle *p, const int *neighbours, int n) {
  for (int k = 0; k < n; k++) {
    struct particle *q = &p[neighbours[k]];
    double dx = p->x - q->x, dy = p->y - q->y, dz = p->z - q->z, squared = dx * dx + dy * dy + dz * dz;
    if (squared < 6400) q->force += a[p->kind][q->kind] / (squared + 1);
  }
}

KERNEL int search(const int *sorted, int n, int key) {
  int low = 0;
  while (low < n) {
    int middle = low + (n - low) / 2;
    if (sorted[middle] < key)
      low = middle + 1;
    else
      n = middle;
  }
  return low;
}

KERNEL double interpret(const int *program, double *cells, int n) {
  double x = 0;
  for (int i = 0; i < n; i++) {
    switch (program[i] % 7) {
      case 0:
        x += cells[i];
        // fall through
      case 1:
        x *= cells[i / 2];
        break;
      case 2:
        cells[i] = x;
        break;
      case 3:
        counts[i & 63]--;
        // fall through
      case 4:
        x -= b[1][i & 31];
        break;
      case 5:
        x = cells[n - 1 - i];
        break;
    }
  }
  return x;
}

static int compare(const void *x, const void *y) { return *(const int *)x - *(const int *)y; }

int main(int argc, char **argv) {
  (void)argv;
  int n = LONG * argc, side = N * argc, starts[9];
  double *x = calloc(n, sizeof *x), *y = calloc(n, sizeof *y), *z = calloc(n, sizeof *z);
  int *shuffled = malloc(n * sizeof *shuffled);
  struct node *nodes = calloc(n, sizeof *nodes);
  struct particle *particles = calloc(n, sizeof *particles);
  for (int i = 0; i < n; i++) {
    shuffled[i] = (i * 61 + 7) % n;
    nodes[i].next = i + 3 < n ? &nodes[i + 3] : NULL;
    particles[i].x = i;
  }
  for (int row = 0; row < 9; row++) starts[row] = row * (row + 8);
  volatile double sink = 0;

  raise(SIGUSR1);
  multiply(argc + 1, argc + 2, side);
  triad(x, y, z, n);
  stencil(argc + 3, side - 1);
  sink += gather(x, shuffled, y, n / 2);
  sparse(z, x, starts, shuffled, y, argc + 7);
  sink += walk(nodes) + hop(shuffled, n / 2);
  histogram(shuffled, n / 4);
  forces(particles, shuffled, n / 4);
  sink += interpret(shuffled, x, n / 4);
  memcpy(x, y, n * sizeof *x);
  qsort(shuffled, n / 20, sizeof *shuffled, compare);
  for (int key = 0; key < 6; key++) sink += search(shuffled, n, key * 29);
  raise(SIGUSR1);
  return sink > 0;
}
