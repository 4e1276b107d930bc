// What code that is built with -finstrument-functions calls. Each library has this.
#include <dlfcn.h>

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

// The next plugin is likely to get this one's addresses. Like the two above, this counts only ahead of the C library.
int dlclose(void *handle) {
  int (*next)(void *) = dlsym(RTLD_NEXT, "dlclose");
  int result = next ? next(handle) : 0;
  rankscope_probe_forget_addresses();
  return result;
}
