#include "bindings.h"

#include <stdlib.h>
#include <string.h>

#include "link.h"
#include "symbol.h"

static const char *const libraries[] = {
    "libmpi_mpifh", "libmpi_usempi", "libmpi_cxx",  "libmpifort",  "libmpicxx",    "libmpichfort",
    "libmpichcxx",  "libmpi.so",     "libmpich.so", "libmpi_abi.", "libboost_mpi", NULL,
};

// The C++ bindings are compiled into the program, from headers.
static const char *const namespaces[] = {
    "_ZN3MPI", "_ZNK3MPI", "_ZN4PMPI", "_ZNK4PMPI", "_ZN5boost3mpi", "_ZNK5boost3mpi", NULL,
};

// Every C++ program that includes mpi.h has some of those. One that really uses them also names one of these.
static const char *const signs_of_use[] = {"_ZN3MPI10COMM_WORLDE", "_ZN3MPI9COMM_SELFE", "_ZN5boost3mpi", NULL};

static bool has_prefix(const char *name, const char *const *prefixes) {
  for (; *prefixes; prefixes++) {
    if (name[0] == (*prefixes)[0] && strncmp(name, *prefixes, strlen(*prefixes)) == 0) return true;
  }
  return false;
}

// A function that has the name of one of MPI's is another tool's wrapper.
static void consider(struct bindings *bindings, const Elf64_Sym *symbol, const char *name) {
  if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) return;
  if (!has_prefix(name, namespaces) && !function_named(name)) return;
  if (bindings->count == bindings->capacity) {
    struct range *larger = realloc(bindings->ranges, (2 * bindings->capacity + 64) * sizeof *larger);
    if (!larger) return;
    bindings->ranges = larger;
    bindings->capacity = 2 * bindings->capacity + 64;
  }
  bindings->ranges[bindings->count++] = (struct range){symbol->st_value, symbol->st_size};
}

// A program exports only those of its functions that a library also has. The others are in its file alone.
static void consider_file(struct bindings *bindings, const struct dl_phdr_info *object) {
  struct symbol_file file;
  if (!symbol_file_open(&file, object)) return;
  for (size_t i = 0; i < file.count; i++) consider(bindings, &file.symbols[i], symbol_text(&file, &file.symbols[i]));
  symbol_file_close(&file);
}

void bindings_find(struct bindings *bindings, const struct dl_phdr_info *object) {
  const char *slash = strrchr(object->dlpi_name, '/');
  bindings->whole_module = has_prefix(slash ? slash + 1 : object->dlpi_name, libraries);
  if (bindings->whole_module) return;
  struct dynamic dynamic = object_dynamic(object);
  // Reading the name of every function in a large library takes milliseconds, so what it imports decides first.
  // A program holds copies of the variables that it imports.
  bool uses_cxx_bindings = false;
  bool may_be_tool = false;
  for (size_t i = 0; i < dynamic.symbol_count; i++) {
    const Elf64_Sym *symbol = &dynamic.symbols[i];
    if (symbol->st_shndx != SHN_UNDEF && (object->dlpi_name[0] || ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)) continue;
    const char *name = dynamic.strings + symbol->st_name;
    uses_cxx_bindings = uses_cxx_bindings || has_prefix(name, signs_of_use);
    may_be_tool = may_be_tool || strncmp(name, "PMPI_", 5) == 0;
  }
  for (size_t i = 0; (uses_cxx_bindings || may_be_tool) && i < dynamic.symbol_count; i++) {
    consider(bindings, &dynamic.symbols[i], dynamic.strings + dynamic.symbols[i].st_name);
  }
  if (uses_cxx_bindings) consider_file(bindings, object);
}

bool bindings_contain(const struct bindings *bindings, uint64_t offset) {
  for (size_t i = 0; i < bindings->count; i++) {
    if (offset - bindings->ranges[i].start < bindings->ranges[i].size) return true;
  }
  return bindings->whole_module;
}
