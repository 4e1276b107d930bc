// The symbols in the files of loaded objects, which have more of them than the loader knows.
#pragma once

#include "object.h"

#pragma GCC visibility push(hidden)

struct symbol_file {
  void *bytes;
  size_t size;
  const Elf64_Sym *symbols;
  size_t count;
  const char *strings;
  size_t strings_size;
};

// Maps an object's file. False if that has no symbol table.
bool symbol_file_open(struct symbol_file *file, const struct dl_phdr_info *object);
void symbol_file_close(const struct symbol_file *file);

INLINE const char *symbol_text(const struct symbol_file *file, const Elf64_Sym *symbol) {
  return symbol->st_name < file->strings_size ? file->strings + symbol->st_name : "";
}

// Writes the name of the function that starts at an address, or else its file and offset.
void symbol_name(word address, char *name, size_t size);

#pragma GCC visibility pop
