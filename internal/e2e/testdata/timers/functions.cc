// Built with -finstrument-functions, and no MPI.
#include <gptl.h>
#include <rankscope.h>
#include <setjmp.h>

static volatile int sum;
static jmp_buf back;

namespace physics {
static void tiny() { sum = sum + 1; }

void a_function_with_a_name_that_is_far_longer_than_any_table_of_timers_has_room_for() { tiny(); }
}  // namespace physics

extern "C" {
static void jumps() { longjmp(back, 1); }

static void lands() {
  if (!setjmp(back)) jumps();
}

static void throws() {
  char name[] = "guarded";
  RANKSCOPE_SCOPE(name);
  name[0] = '?';
  throw 1;
}

static void solve() {
  for (int i = 0; i < 100000; i++) physics::tiny();
  physics::a_function_with_a_name_that_is_far_longer_than_any_table_of_timers_has_room_for();
  lands();
  try {
    throws();
  } catch (int) {
  }
}
}

int main() {
  GPTLinitialize();
  solve();
  return GPTLpr(0) || GPTLnum_errors() || GPTLnum_warn() || rankscope_end("never begun") != -1 ||
         rankscope_begin(0) != -1;
}
