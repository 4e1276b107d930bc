// One loop that polls from twenty sites, on one rank.
#include "expect.h"

#define FOUR(statement) statement statement statement statement
#define PROBE CALL(MPI_Iprobe(0, 0, WORLD, &found, IGNORE));

int main(void) {
  int found;
  begin(1, MPI_THREAD_SINGLE);
  for (int i = 0; i < 1000; i++) {
    FOUR(FOUR(PROBE) PROBE)
  }
  for (int site = 0; site < 20; site++) expect("polls count=1000");
  return end();
}
