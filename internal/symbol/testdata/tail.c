#include "recorder.h"

void far_away(int id);
void namesake(int id);
volatile int yes = 1, no = 0;
int (*volatile pointer)(int) = MPI_Barrier;

OUTLINE void single(int id) {
  MPI_Barrier(id);  // @single
}

OUTLINE void chain(int id) {
  far_away(id);  // @chain
}

static INLINE void inlined(int id) {
  PMPI_Barrier(id);  // @inlined
}

static OUTLINE void cloned(int id) {
  inlined(id);  // @cloned
}

OUTLINE void two_ways(int id) {
  if (yes)
    MPI_Barrier(id);
  else
    single(-id);
}

OUTLINE void before_two_ways(int id) {
  two_ways(id);  // @before_two_ways
}

OUTLINE void two_functions(int id) {
  if (no)
    MPI_Wait(id);
  else
    MPI_Barrier(id);  // @two_functions
}

OUTLINE void maybe_pointer(int id) {
  if (yes)
    pointer(id);
  else
    MPI_Barrier(-id);
}

void pong(int id);

OUTLINE void ping(int id) {
  if (no)
    pong(-id);
  else
    MPI_Barrier(id);
}

OUTLINE void pong(int id) { ping(id + 1); }

int main(void) {
  single(1);           // @main_single
  far_away(2);         // @main_far_away
  chain(3);            // @main_chain
  cloned(4);           // @main_cloned
  two_ways(5);         // @main_two_ways
  before_two_ways(6);  // @main_before_two_ways
  two_functions(7);    // @main_two_functions
  maybe_pointer(8);    // @main_maybe_pointer
  ping(9);             // @main_ping
  pointer(10);         // @main_pointer
  namesake(11);        // @main_namesake
  MPI_Barrier(12);     // @main_direct
  return 0;
}
