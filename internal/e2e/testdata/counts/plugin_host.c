// Loads the plugin that its argument names, after MPI_Init, and runs it on two ranks.
#include <dlfcn.h>

#include "ledger.h"

int main(int argc, char **argv) {
  CHECK(argc == 2);
  start(2);
  void *plugin = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL);
  CHECK(plugin != NULL);
  void (*run)(void) = (void (*)(void))dlsym(plugin, "run_plugin");
  run();
  return finish();
}
