// Reading the ELF objects that are loaded in this process.
#pragma once

#include <link.h>

#include "base.h"

#pragma GCC visibility push(hidden)

struct relocations {
  const Elf64_Rela *first;
  size_t count;
};

struct dynamic {
  Elf64_Sym *symbols;
  size_t symbol_count;
  const char *strings;
  struct relocations calls, data;
};

bool object_contains(const struct dl_phdr_info *object, word address);
bool object_find(word address, struct dl_phdr_info *object);
struct dynamic object_dynamic(const struct dl_phdr_info *object);

// Writes the build id in hexadecimal, or "" if there is none.
void object_build_id(const struct dl_phdr_info *object, char *hex, size_t size);

// Stores a word in the object, even in a part that is read-only. False if the system forbids it.
bool object_poke(const struct dl_phdr_info *object, word *address, word value);

#pragma GCC visibility pop
