#include "recorder.h"

OUTLINE void far_away(int id) {
  MPI_Barrier(id);  // @far_away
}

// Not the function of this name that main calls, which is in a library.
static __attribute__((used)) void namesake(int id) { MPI_Barrier(-id); }
