// What code that is built with -finstrument-functions calls. Each library has this.
#include "entry.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
void __cyg_profile_func_enter(void *function, void *caller) {
  (void)caller;
  rankscope_probe_enter_function(function);
}

void __cyg_profile_func_exit(void *function, void *caller) {
  (void)caller;
  rankscope_probe_leave_function(function);
}
// NOLINTEND(bugprone-reserved-identifier)
