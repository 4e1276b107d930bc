// Three bursts on two ranks. Before each, rank 0 sleeps while rank 1 waits in MPI_Recv. In burst k, rank 0 sends
// k * MESSAGES messages of k bytes.
#include "expect.h"

enum { SLEEP_MS = 100, MESSAGES = 10 };

int main(void) {
  char data[CAPACITY] = {0};
  begin(2, MPI_THREAD_SINGLE);
  for (int burst = 1; burst <= 3; burst++) {
    barrier(&world);
    if (rank == 0) sleep_ms(SLEEP_MS);
    for (int i = 0; i < burst * MESSAGES; i++) {
      if (rank == 0) {
        CALL(MPI_Send(data, burst, MPI_BYTE, 1, 0, WORLD));
      } else {
        CALL(MPI_Recv(data, CAPACITY, MPI_BYTE, 0, 0, WORLD, IGNORE));
      }
      expect("%s object=world peer=%d tag=0 bytes=%d", rank ? "receive" : "send", 1 - rank, burst);
    }
  }
  return end();
}
