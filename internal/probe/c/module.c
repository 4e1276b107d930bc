#include "module.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "bindings.h"
#include "lock.h"
#include "object.h"
#include "store.h"
#include "text.h"

struct module {
  struct module *next;
  uint64_t base;
  char *name;
  uint32_t number;  // 0 until it is described
  struct bindings bindings;
};

static struct lock lock = LOCK_INITIALIZER;
static struct module *modules;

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
  bindings_find(&module->bindings, object);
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
  if (module->name[0] != '/' || !realpath(module->name, path)) {
    format(path, sizeof path, "%s", module->name);
    find_path(address, path, sizeof path);
  }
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
  if (!lock_take(&lock)) return place;
  struct module *module = module_for(&object);
  if (module) {
    if (!module->number) describe(module, &object, address - 1);
    place = (struct place){module->number, address - module->base};
  }
  lock_give_up(&lock);
  return place;
}

bool module_is_binding(word return_address) {
  struct dl_phdr_info object;
  if (!object_find(return_address - 1, &object)) return false;
  if (!lock_take(&lock)) return false;
  const struct module *module = module_for(&object);
  bool found = module && bindings_contain(&module->bindings, return_address - 1 - module->base);
  lock_give_up(&lock);
  return found;
}
