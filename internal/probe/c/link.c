#include "link.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lock.h"
#include "object.h"

static void *library = RTLD_NEXT;
static bool linked;

void *link_symbol(const char *name) {
  // Once we are attached, the library's own symbols may lead to us.
  const struct function *function = LOAD(linked) && name[0] == 'P' ? function_named(name + 1) : NULL;
  if (function) return function->next[SPELLING_PMPI];
  void *address = dlsym(library, name);
  if (!address) dlerror();  // the program must not find our error there
  return address;
}

static int compare_name(const void *name, const void *function) {
  return strcmp(name, ((const struct function *)function)->name);
}

const struct function *function_named(const char *name) {
  if (name[0] != 'M' || strncmp(name, "MPI_", 4) != 0) return NULL;
  return bsearch(name, functions, FUNCTIONS, sizeof functions[0], compare_name);
}

struct nth_object {
  int skip;
  char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *object, size_t size, void *data) {
  (void)size;
  struct nth_object *nth = data;
  if (!object->dlpi_name[0] || object_contains(object, (word)&linked) || nth->skip-- > 0) return 0;
  snprintf(nth->path, sizeof nth->path, "%s", object->dlpi_name);
  return 1;
}

// A library that needs the probe answers with the probe's symbols.
static bool is_foreign(void *address) {
  struct dl_phdr_info object;
  return address && object_find((word)address, &object) && !object_contains(&object, (word)&linked);
}

// Python and other hosts of plugins load MPI privately, where RTLD_NEXT does not look. The objects are
// visited one by one because dlopen must not be called from inside dl_iterate_phdr.
static void *find_private_library(const char *name) {
  for (int n = 0;; n++) {
    struct nth_object nth = {.skip = n};
    if (!dl_iterate_phdr(copy_path, &nth)) return NULL;
    void *handle = dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD);
    if (handle && is_foreign(dlsym(handle, name))) return handle;
    if (handle) dlclose(handle);
    dlerror();
  }
}

static void link_functions(void) {
  for (const struct function *function = functions; function < functions + FUNCTIONS; function++) {
    char profiling_name[64];
    snprintf(profiling_name, sizeof profiling_name, "P%s", function->name);
    function->next[SPELLING_MPI] = link_symbol(function->name);
    function->next[SPELLING_PMPI] = link_symbol(profiling_name);
  }
  attach_wrappers(library != RTLD_NEXT);
  STORE(linked, true);
}

static void *find_library(const char *name) { return link_symbol(name) ? RTLD_NEXT : find_private_library(name); }

// Opening an object runs its constructors if they are still due, so this opens none but the library.
static void *find_leading_library(const char *name) {
  void *first = dlsym(RTLD_DEFAULT, name);
  Dl_info info;
  void *handle = is_foreign(first) && dladdr(first, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!handle) dlerror();
  return handle;
}

static bool link_by(void *(*find)(const char *name), const char *name) {
  static struct lock lock = LOCK_INITIALIZER;
  if (LOAD(linked)) return true;
  if (!lock_take(&lock)) return false;  // a constructor that the search has run leads here again
  int saved_errno = errno;
  void *found = linked ? NULL : find(name);
  if (found) {
    library = found;
    link_functions();
  }
  lock_give_up(&lock);
  errno = saved_errno;
  return linked;
}

bool link_library(const char *name) { return link_by(find_library, name); }
void link_leading_library(void) { link_by(find_leading_library, "PMPI_Init"); }

// A program may begin with MPI_Session_init, which reaches us only if we are attached by then. Shells and
// launchers inherit the probe too, and pay this one lookup.
__attribute__((constructor)) static void link_at_load(void) {
  if (link_symbol("PMPI_Session_init")) link_library("PMPI_Session_init");
}

// AddressSanitizer refuses to start behind a preloaded library unless it has this option.
EXPORT const char *__asan_default_options(void) {  // NOLINT(bugprone-reserved-identifier)
  return "verify_asan_link_order=0";
}
