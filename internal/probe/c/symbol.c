#include "symbol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lock.h"
#include "map.h"
#include "text.h"

static bool fits(uint64_t offset, uint64_t length, uint64_t size) { return offset <= size && length <= size - offset; }

static bool find_table(struct symbol_file *file) {
  const char *bytes = file->bytes;
  const Elf64_Ehdr *elf = file->bytes;
  if (file->size < sizeof *elf || memcmp(bytes, ELFMAG, SELFMAG) != 0) return false;
  if (!fits(elf->e_shoff, elf->e_shnum * sizeof(Elf64_Shdr), file->size)) return false;
  const Elf64_Shdr *sections = (const void *)(bytes + elf->e_shoff);
  for (const Elf64_Shdr *table = sections; table < sections + elf->e_shnum; table++) {
    if (table->sh_type != SHT_SYMTAB || table->sh_link >= elf->e_shnum) continue;
    const Elf64_Shdr *strings = &sections[table->sh_link];
    if (!fits(table->sh_offset, table->sh_size, file->size) || !fits(strings->sh_offset, strings->sh_size, file->size))
      return false;
    file->symbols = (const void *)(bytes + table->sh_offset);
    file->count = table->sh_size / sizeof *file->symbols;
    file->strings = bytes + strings->sh_offset;
    file->strings_size = strings->sh_size;
    return strings->sh_size && file->strings[strings->sh_size - 1] == '\0';
  }
  return false;
}

bool symbol_file_open(struct symbol_file *file, const struct dl_phdr_info *object) {
  int fd = open(object->dlpi_name[0] ? object->dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  struct stat status = {0};
  file->bytes = fstat(fd, &status) == 0 ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
  file->size = status.st_size;
  close(fd);
  if (file->bytes == MAP_FAILED) return false;
  bool found = find_table(file);
  if (!found) symbol_file_close(file);
  return found;
}

void symbol_file_close(const struct symbol_file *file) { munmap(file->bytes, file->size); }

// The names of an object's functions, by offset. They are copied, since a mapped file that is rebuilt raises SIGBUS.
struct directory {
  struct map *names;
  char *strings;
};

static void read_directory(struct directory *directory, const struct dl_phdr_info *object) {
  struct symbol_file file;
  if (!symbol_file_open(&file, object)) return;
  directory->strings = malloc(file.strings_size);
  if (directory->strings) memcpy(directory->strings, file.strings, file.strings_size);
  for (const Elf64_Sym *symbol = file.symbols; directory->strings && symbol < file.symbols + file.count; symbol++) {
    const char *text = symbol_text(&file, symbol);
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF || !text[0]) continue;
    if (strstr(text, ".localalias") || map_get(directory->names, symbol->st_value)) continue;
    map_add(&directory->names, symbol->st_value, directory->strings + symbol->st_name);
  }
  symbol_file_close(&file);
}

static const char *name_in_file(const struct dl_phdr_info *object, uint64_t offset) {
  static struct lock lock = LOCK_INITIALIZER;
  static struct map *directories;
  if (!lock_take(&lock)) return NULL;
  char build_id[129];  // a plugin may be rebuilt, and loaded again at the same place
  object_build_id(object, build_id, sizeof build_id);
  uint64_t key = mix_text(mix_text(object->dlpi_addr, object->dlpi_name), build_id);
  struct directory *directory = map_get(directories, key);
  if (!directory && (directory = calloc(1, sizeof *directory))) {
    if (map_add(&directories, key, directory)) {
      read_directory(directory, object);
    } else {
      free(directory);
      directory = NULL;
    }
  }
  const char *name = directory ? map_get(directory->names, offset) : NULL;
  lock_give_up(&lock);
  return name;
}

void symbol_name(word address, char *name, size_t size) {
  struct dl_phdr_info object;
  if (!object_find(address, &object)) {
    format(name, size, "%#lx", address);
    return;
  }
  const char *found = name_in_file(&object, address - object.dlpi_addr);
  Dl_info info;
  if (!found && dladdr((void *)address, &info) && (word)info.dli_saddr == address) found = info.dli_sname;
  if (found) {
    format(name, size, "%s", found);
  } else {
    const char *file = object.dlpi_name[0] ? basename(object.dlpi_name) : program_invocation_short_name;
    format(name, size, "%s+%#lx", file, address - object.dlpi_addr);
  }
}
