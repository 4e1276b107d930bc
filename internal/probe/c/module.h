// The executables and libraries from which MPI is called.
#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

struct place {
  uint32_t module;  // as numbered in the rank's file; 0 for code that is in none
  uint64_t offset;
};

// Where an address lies. The first use of a module describes it in the rank's file.
struct place module_place(word address);

// Whether a return address lies in a layer between the program and MPI's C interface.
bool module_is_binding(word return_address);

#pragma GCC visibility pop
