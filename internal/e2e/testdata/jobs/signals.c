// Prints how many SIGUSR1 it had got when SIGUSR2 came.
#include <signal.h>
#include <stdio.h>

int main(void) {
  sigset_t both;
  sigemptyset(&both);
  sigaddset(&both, SIGUSR1);
  sigaddset(&both, SIGUSR2);
  sigprocmask(SIG_BLOCK, &both, NULL);
  int count = 0;
  for (int signal = SIGUSR1; signal == SIGUSR1; count += signal == SIGUSR1) {
    printf("got %d\n", count);
    fflush(stdout);
    sigwait(&both, &signal);
  }
  printf("total %d\n", count);
  return 0;
}
