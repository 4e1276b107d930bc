#include "module.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "link.h"
#include "object.h"
#include "store.h"
#include "text.h"

static const char *const binding_libraries[] = {
    "libmpi_mpifh", "libmpi_usempi", "libmpi_cxx",  "libmpifort",  "libmpicxx",    "libmpichfort",
    "libmpichcxx",  "libmpi.so",     "libmpich.so", "libmpi_abi.", "libboost_mpi",
};

// The C++ bindings are compiled into the program, from headers.
static const char *const binding_symbols[] = {
    "_ZN3MPI", "_ZNK3MPI", "_ZN4PMPI", "_ZNK4PMPI", "_ZN5boost3mpi", "_ZNK5boost3mpi",
};

struct range {
  uint64_t start, size;
};

struct module {
  struct module *next;
  uint64_t base;
  char *name;
  uint32_t number;  // 0 until it is described
  bool is_binding;
  struct range *bindings;
  size_t binding_count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct module *modules;

static bool has_prefix(const char *name, const char *const *prefixes, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (name[0] == prefixes[i][0] && strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) return true;
  }
  return false;
}

// A function that has the name of one of MPI's is another tool's wrapper.
static bool is_binding_symbol(const char *name) {
  return has_prefix(name, binding_symbols, LENGTH(binding_symbols)) || function_named(name);
}

static void find_bindings(struct module *module, const struct dl_phdr_info *object) {
  struct dynamic dynamic = object_dynamic(object);
  size_t capacity = 0;
  for (size_t i = 0; i < dynamic.symbol_count; i++) {
    const Elf64_Sym *symbol = &dynamic.symbols[i];
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) continue;
    if (!is_binding_symbol(dynamic.strings + symbol->st_name)) continue;
    if (module->binding_count == capacity) {
      capacity = 2 * capacity + 64;
      struct range *larger = realloc(module->bindings, capacity * sizeof *larger);
      if (!larger) return;
      module->bindings = larger;
    }
    module->bindings[module->binding_count++] = (struct range){symbol->st_value, symbol->st_size};
  }
}

// A library that is unloaded may leave its addresses to another, so the loader is asked each time.
static struct module *module_for(const struct dl_phdr_info *object) {
  for (struct module *module = modules; module; module = module->next) {
    if (module->base == object->dlpi_addr && strcmp(module->name, object->dlpi_name) == 0) return module;
  }
  struct module *module = malloc(sizeof *module);
  char *name = strdup(object->dlpi_name);
  if (!module || !name) {
    free(module);
    free(name);
    return NULL;
  }
  *module = (struct module){.next = modules, .base = object->dlpi_addr, .name = name};
  const char *slash = strrchr(name, '/');
  module->is_binding = has_prefix(slash ? slash + 1 : name, binding_libraries, LENGTH(binding_libraries));
  if (!module->is_binding) find_bindings(module, object);
  modules = module;
  return module;
}

// The loader has no name for the program, and may have a relative one for a library. The kernel's is absolute.
static void find_path(word address, char *path, size_t size) {
  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps) return;
  char line[PATH_MAX + 128];
  while (fgets(line, sizeof line, maps)) {
    char *rest = NULL;
    uint64_t start = strtoull(line, &rest, 16);
    const char *name = strchr(rest, '/');
    if (!name || (uint64_t)address < start || (uint64_t)address >= strtoull(rest + 1, NULL, 16)) continue;
    const char *deleted = strstr(name, " (deleted)\n");
    format(path, size, "%.*s", (int)(deleted ? (size_t)(deleted - name) : strcspn(name, "\n")), name);
    break;
  }
  fclose(maps);
}

// Static buffers, under the lock, keep this off the program's stacks, which may be small.
static void describe(struct module *module, const struct dl_phdr_info *object, word address) {
  static uint32_t described;
  static struct fields fields;
  static char path[PATH_MAX];
  char build_id[129];
  object_build_id(object, build_id, sizeof build_id);
  format(path, sizeof path, "%s", module->name);
  find_path(address, path, sizeof path);
  struct stat status = {0};
  stat(module->name[0] ? path : "/proc/self/exe", &status);

  module->number = ++described;
  fields.length = 0;
  add_field(&fields, "number=%u", module->number);
  add_field(&fields, "path=%s", path);
  add_field(&fields, "build_id=%s", build_id);
  add_field(&fields, "size=%ld", status.st_size);
  add_field(&fields, "modified=%ld", status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec);
  store_append(BLOCK_MODULE, fields.text, fields.length);
}

struct place module_place(word address) {
  struct dl_phdr_info object;
  struct place place = {0};
  if (!object_find(address - 1, &object)) return place;
  pthread_mutex_lock(&lock);
  struct module *module = module_for(&object);
  if (module) {
    if (!module->number) describe(module, &object, address - 1);
    place = (struct place){module->number, address - module->base};
  }
  pthread_mutex_unlock(&lock);
  return place;
}

bool module_is_binding(word return_address) {
  struct dl_phdr_info object;
  if (!object_find(return_address - 1, &object)) return false;
  pthread_mutex_lock(&lock);
  const struct module *module = module_for(&object);
  bool found = module && module->is_binding;
  for (size_t i = 0; module && !found && i < module->binding_count; i++) {
    found = return_address - 1 - module->base - module->bindings[i].start < module->bindings[i].size;
  }
  pthread_mutex_unlock(&lock);
  return found;
}
