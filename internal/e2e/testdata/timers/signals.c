// Built with -finstrument-functions. Its signals arrive inside the allocator, which their handler must not enter again.
#include <setjmp.h>
#include <signal.h>

#include "check.h"

static volatile sig_atomic_t allocating, handled;
static jmp_buf back;

void *__libc_memalign(size_t alignment, size_t size);

__attribute__((no_instrument_function)) void *aligned_alloc(size_t alignment, size_t size) {
  if (allocating) _exit(4);
  return __libc_memalign(alignment, size);
}

static void note(void) { handled++; }
static void after(void) {}

static void handle(int signal) {
  note();
  if (signal == SIGUSR2) longjmp(back, 1);  // which leaves the signal blocked
}

static void interrupted(int signal) {
  allocating = 1;
  if (!setjmp(back)) raise(signal);
  allocating = 0;
  after();
}

int main(void) {
  signal(SIGUSR1, handle);
  signal(SIGUSR2, handle);
  interrupted(SIGUSR1);
  interrupted(SIGUSR1);
  interrupted(SIGUSR2);
  CHECK(handled == 3);
  puts("done");
}
