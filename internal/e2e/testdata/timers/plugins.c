// Built with -finstrument-functions: with -DWORK=name a plugin, and without a program that takes up several in turn.
#ifdef WORK
static void WORK(void) {}
void entry(void) { WORK(); }
#else
#include <dlfcn.h>

#include "check.h"

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    OK(rename(argv[i], "plugin.so"));
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    CHECK(plugin);
    void (*entry)(void) = dlsym(plugin, "entry");
    for (int call = 0; call < i; call++) entry();
    OK(dlclose(plugin));
  }
  puts("done");
}
#endif
