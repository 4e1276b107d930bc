#include "recorder.h"

int main(void) {
#pragma omp parallel num_threads(1)
  {
    MPI_Barrier(1);  // @parallel
    NO_TAIL_CALL();
  }
  return 0;
}
