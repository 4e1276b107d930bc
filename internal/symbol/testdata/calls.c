#include "recorder.h"

void other_unit(void);
volatile int always = 1;

static INLINE void middle(int id) {
  in_header(id);  // @middle
}

OUTLINE void plain(void) {
  MPI_Barrier(1);  // @plain
  NO_TAIL_CALL();
}

OUTLINE void nested(void) {
  middle(2);  // @nested
}

// Every call passes the same constant, so the optimiser makes a specialised clone.
static OUTLINE void cloned(int id, int unused) {
  (void)unused;
  MPI_Barrier(id);  // @cloned
  NO_TAIL_CALL();
}

OUTLINE __attribute__((cold)) void rarely(void) { always = 1; }

OUTLINE void split(void) {
  if (always) {
    rarely();
    MPI_Barrier(4);  // @split
    rarely();
  }
  always = 2;
}

int main(void) {
  plain();
  nested();
  cloned(3, always);
  split();
  other_unit();  // @main
  return 0;
}
