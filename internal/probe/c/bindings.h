// Which code in a module is a layer between the program and MPI's C interface.
#pragma once

#include "object.h"

#pragma GCC visibility push(hidden)

struct bindings {
  bool whole_module;
  struct range {
    uint64_t start, size;
  } * ranges;
  size_t count, capacity;
};

void bindings_find(struct bindings *bindings, const struct dl_phdr_info *object);
bool bindings_contain(const struct bindings *bindings, uint64_t offset);

#pragma GCC visibility pop
